#include "model/job_query.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "model/job_id.hpp"
#include "model/text.hpp"

namespace jobperf {

bool JobQuery::matches(const Job& job) const {
  const auto lets_pass = [](const std::vector<std::string>& wanted, const auto& fits) {
    return wanted.empty() || std::ranges::any_of(wanted, fits);
  };
  const auto is = [](const std::string& value) {
    return [&value](const std::string& one) { return one == value; };
  };
  const auto fits_name = [&](const std::string& pattern) {
    return pattern == job.name || fnmatch(pattern.c_str(), job.name.c_str(), 0) == 0;
  };
  const auto names_it = [&](const std::string& id) { return id == job.raw_id || names_job(id, job.id); };
  return (!job.end_time || job.end_time >= since_time) && lets_pass(users, is(job.user)) &&
         lets_pass(accounts,
                   [&](const std::string& one) { return lower_case(one) == lower_case(job.account); }) &&
         lets_pass(partitions, is(job.partition)) && lets_pass(states, is(job.state)) &&
         lets_pass(names, fits_name) && lets_pass(ids, names_it);
}

}  // namespace jobperf
