#pragma once

#include <optional>
#include <string>

#include "analysis/report.hpp"

namespace jobperf {

// Why a job has not started, in plain words. Each is one or more sentences.
struct Waiting {
  std::string why;
  std::string what_to_do;
};

// Empty unless the job, or one of its parts, is pending.
std::optional<Waiting> why_it_waits(const Report& report);

}  // namespace jobperf
