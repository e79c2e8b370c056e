#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome out_of_memory(const Case& job) {
  auto runs = runs_of(job.report);
  std::erase_if(runs, [](const Report* run) { return !was_killed_for_memory(*run); });
  if (runs.empty()) return std::nullopt;
  const Figure& limit = runs.front()->job.requested.memory_bytes;
  return Finding{Level::warning,
                 fmt::format("{} ran out of memory{}, so the true need is not known. Ask for twice as much.",
                             subject_of(job.report, runs), limit ? " at " + format_bytes(*limit) : "")};
}

}  // namespace jobperf::rules
