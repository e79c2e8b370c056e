#include <fmt/core.h>

#include <cmath>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome memory_overrequested(const Case& job) {
  const Report& report = job.report;
  if (report.kind == JobKind::heterogeneous || report.used.incomplete || job.has_found("out-of-memory") ||
      job.has_found("memory-growth"))
    return std::nullopt;
  const auto runs = runs_of(report);
  Figure share;
  for (const Report* run : runs) share.raise_to(busiest_node_memory(*run).share);
  if (!share || *share * 100 >= job.limits.memory_note_percent) return std::nullopt;

  const Job& first = runs.front()->job;
  if (first.has_default_memory() || first.holds_whole_nodes()) return std::nullopt;
  std::string remedy = first.site ? "Ask for less." : "If you chose the amount, ask for less.";
  if (*share * job.limits.memory_margin > 0.8) remedy = "A little less would do.";
  return Finding{"memory-overrequested", Severity::note,
                 fmt::format("{} has needed {} {:.0f} % of its memory{}{}. {}",
                             report.parts.empty() ? "The job" : "The largest task",
                             report.used.memory_source == MeasuredBy::accounting ? "about" : "at most",
                             std::ceil(*share * 100), first.nodes.size() > 1 ? " on any node" : "",
                             job.so_far(), remedy)};
}

}  // namespace jobperf::rules
