#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome imbalance(const Case& job) {
  constexpr double least_gap_percent = 25;
  const auto& nodes = job.report.nodes;
  const auto load = [](const NodeReport& node) {
    return percent(node.cores_mean, node.allocation.cores).value_or(-1);
  };
  double seen_seconds = 0;
  for (const auto& node : nodes)
    seen_seconds += node.cpu_coverage >= 1 ? node.values[Metric::cpu].value_or(0) : 0;
  // What only accounting saw may have run anywhere.
  if (nodes.size() < 2 || job.report.used.incomplete || job.has_found(Rule::idle_node) ||
      seen_seconds < job.report.used.cpu().estimate.value_or(0) * 0.95)
    return std::nullopt;
  const auto [least, most] = std::ranges::minmax_element(nodes, {}, load);
  if (load(*least) < 0 || load(*least) >= load(*most) * job.limits.imbalance_percent / 100 ||
      load(*most) - load(*least) < least_gap_percent)
    return std::nullopt;
  return Finding{
      Level::note,
      fmt::format(
          "The cores of {} were {:.0f} % busy, and those of {} only {:.0f} %. Spread the work evenly.",
          most->allocation.name, load(*most), least->allocation.name, load(*least))};
}

}  // namespace jobperf::rules
