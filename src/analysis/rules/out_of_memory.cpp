#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {
namespace {

// A larger request alone would end the same way, so the remedy does not wait for one.
Finding killed_at_its_own_limit(const Report& report, const std::vector<const Report*>& runs) {
  Figure limit;
  for (const Report* run : runs) limit.raise_to(exceeded_step_memory(*run));
  const bool has_room =
      std::ranges::all_of(runs, [](const Report* run) { return has_room_for_its_killed_step(*run); });
  const Step& step = *std::ranges::find(runs.front()->job.steps, "OUT_OF_MEMORY", &Step::state);
  return {
      Level::warning,
      fmt::format("{} ran out of memory in step {}, at the step's own limit of {}{}. Give its srun twice the "
                  "--mem{}.",
                  subject_of(report, runs), step.id, format_bytes(*limit),
                  step.node_count() > 1 ? " for each node" : "",
                  has_room ? "; the job's request has room for that" : ", and the job more too")};
}

}  // namespace

Outcome out_of_memory(const Case& job) {
  const auto latest = runs_of(job.report);
  auto runs = with_earlier_attempts(latest);
  std::erase_if(runs, [](const Report* run) { return !was_killed_for_memory(*run); });
  if (runs.empty()) return std::nullopt;
  const auto had_its_own_limit = [](const Report* run) {
    return static_cast<bool>(exceeded_step_memory(*run));
  };
  if (std::ranges::all_of(runs, had_its_own_limit)) return killed_at_its_own_limit(job.report, runs);
  std::erase_if(runs, had_its_own_limit);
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
