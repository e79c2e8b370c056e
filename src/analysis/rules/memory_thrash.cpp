#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome memory_thrash(const Case& job) {
  const auto latest = runs_of(job.report);
  auto runs = with_earlier_attempts(latest);
  std::erase_if(runs, [](const Report* run) { return thrashing_node(*run) == nullptr; });
  if (runs.empty() || job.has_found(Rule::out_of_memory)) return std::nullopt;
  const Report& first = *runs.front();
  const NodeReport& node = *thrashing_node(first);
  const bool is_earlier = std::ranges::count(latest, &first) == 0;
  return awaiting_remedy(
      Level::warning,
      fmt::format("{} thrashed for {}{}{}: it had too little memory for the files that it uses, and kept "
                  "reading them again.",
                  subject_of(job.report, runs), format_duration(*node.values[Metric::thrash]),
                  first.job.nodes.size() > 1 ? " on " + node.allocation.name : "",
                  is_earlier ? fmt::format(" in attempt {}", first.job.attempt) : ""));
}

}  // namespace jobperf::rules
