#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "model/job.hpp"

namespace jobperf::slurm {

// "123", "123_4", "123_[5-9%2]" or "123+1", perhaps followed by a step such as ".batch".
struct JobId {
  std::string base;
  JobKind kind = JobKind::single;  // of the whole that the base names
  std::string part;                // the task, range or component
  std::string step;

  bool is_range() const { return part.starts_with('['); }
  std::string without_step() const;
};

std::optional<JobId> parse_job_id(std::string_view text);

// The members of "1-19:2,40%4", with or without brackets. Empty if it is malformed.
std::set<std::int64_t> expand_indices(std::string_view ranges);

}  // namespace jobperf::slurm
