#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome timeout(const Case& job) {
  auto runs = runs_of(job.report);
  std::erase_if(runs, [](const Report* run) { return !lacked_time(*run); });
  if (runs.empty()) return std::nullopt;
  const Figure& limit = runs.front()->job.requested.walltime_seconds;
  return awaiting_remedy(Level::warning,
                         fmt::format("{} ran into the time limit{}.", subject_of(job.report, runs),
                                     limit ? " of " + format_duration(*limit) : ""));
}

}  // namespace jobperf::rules
