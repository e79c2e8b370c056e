#include <fmt/core.h>

#include <cmath>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome memory_overrequested(const Case& job) {
  const Report& report = job.report;
  if (report.kind == JobKind::heterogeneous || !report.used.memory_peak().is_whole() ||
      job.has_found(Rule::out_of_memory) || job.has_found(Rule::memory_growth))
    return std::nullopt;
  const auto runs = runs_of(report);
  Figure share;
  for (const Report* run : with_earlier_attempts(runs)) {
    if (unsampled_tail_seconds(*run) > 0) return std::nullopt;
    share.raise_to(busiest_node_memory(*run).share);
  }
  if (!share || *share * 100 >= job.limits.memory_note_percent) return std::nullopt;

  const Report& first = *runs.front();
  if (has_default_memory(first) || holds_whole_nodes(first)) return std::nullopt;
  // "At most" is a promise, which only the upper bound can make.
  const Total& peak = report.used.memory_peak();
  const bool is_bounded = peak.upper && !are_far_apart(*peak.estimate, *peak.upper);
  std::string remedy = first.partition_limits ? "Ask for less." : "If you chose the amount, ask for less.";
  if (*share * job.limits.memory_margin > 0.8) remedy = "A little less would do.";
  return Finding{Level::note,
                 fmt::format("{} has needed {} {:.0f} % of its memory{}{}. {}",
                             report.parts.empty() ? "The job" : "The largest task",
                             is_bounded ? "at most" : "about", std::ceil(*share * 100),
                             first.job.nodes.size() > 1 ? " on any node" : "", job.so_far(), remedy)};
}

}  // namespace jobperf::rules
