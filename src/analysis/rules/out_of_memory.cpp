#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome out_of_memory(const Case& job) {
  const auto latest = runs_of(job.report);
  auto runs = with_earlier_attempts(latest);
  std::erase_if(runs, [](const Report* run) { return !was_killed_for_memory(*run); });
  if (runs.empty()) return std::nullopt;
  const Job& first = runs.front()->job;
  const Resources& requested = first.requested;
  // In the terms of the request, so that it can be held against the suggested lines.
  std::string limit = requested.memory_bytes ? " at " + format_bytes(*requested.memory_bytes) : "";
  const Figure& cores = first.memory_cores ? first.memory_cores : requested.cores;
  const Figure& count = first.memory_is_per_core  ? cores
                        : first.memory_is_per_gpu ? requested.gpus
                                                  : requested.nodes;
  if (requested.memory_bytes && count.value_or(1) > 1) {
    limit = fmt::format(" at {} for each {}", format_bytes(*requested.memory_bytes / *count),
                        first.memory_is_per_core  ? "core"
                        : first.memory_is_per_gpu ? "GPU"
                                                  : "node");
  }
  const bool is_earlier = std::ranges::count(latest, runs.front()) == 0;
  return awaiting_remedy(
      Level::warning,
      fmt::format("{} ran out of memory{}{}, so the true need is not known.", subject_of(job.report, runs),
                  limit, is_earlier ? fmt::format(" in attempt {}", first.attempt) : ""));
}

}  // namespace jobperf::rules
