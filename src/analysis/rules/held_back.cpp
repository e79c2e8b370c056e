#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

// A look is only some seconds of the run, so it says little once it is old.
Outcome held_back(const Case& job) {
  constexpr double fresh_seconds = 300;
  const auto& why = job.report.why;
  if (!why || why->causes.empty() || why->found_a_hang() ||
      job.report.job.end_time.value_or(job.report.time) > why->end_time + fresh_seconds)
    return std::nullopt;
  const Cause& cause = why->causes.front();
  return Finding{Level::warning,
                 fmt::format("{}, in a look of {:.0f} s. {}", cause.title, why->seconds, cause.remedy)};
}

}  // namespace jobperf::rules
