#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome hang(const Case& job) {
  auto runs = runs_of(job.report);
  std::erase_if(runs, [](const Report* run) { return !was_found_hung(*run); });
  if (runs.empty()) return std::nullopt;
  const Report& first = *runs.front();
  return Finding{
      Level::warning,
      fmt::format("{} hung at {}{}. More time would not help; 'jobperf why {}' says where it waited.",
                  subject_of(job.report, runs), format_local_time(first.why->end_time),
                  first.job.ran_out_of_time() ? ", and so ran into the time limit" : "", first.job.id)};
}

}  // namespace jobperf::rules
