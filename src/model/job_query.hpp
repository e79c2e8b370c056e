#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace jobperf {

// Which jobs to list. An empty list lets every value pass.
struct JobQuery {
  std::vector<std::string> ids;
  std::optional<double> since_time;  // they had not ended before
  std::optional<double> until_time;  // they had started by then, or been submitted if they never did
  std::vector<std::string> users;
  std::vector<std::string> accounts;
  std::vector<std::string> partitions;
  std::vector<std::string> states;
  std::vector<std::string> names;  // with * and ?

  bool matches(const Job& job) const;
};

}  // namespace jobperf
