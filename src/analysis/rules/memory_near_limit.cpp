#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome memory_near_limit(const Case& job) {
  const Report& report = job.report;
  if (job.has_found(Rule::out_of_memory) || job.has_found(Rule::memory_thrash) || !report.parts.empty())
    return std::nullopt;
  const auto warn = [](double used, const std::string& where) {
    return awaiting_remedy(Level::warning,
                           fmt::format("Memory has reached {:.0f} % of the limit{}.", used, where));
  };
  if (report.used.memory_peak().may_include_cache) return std::nullopt;
  for (const auto& node : report.nodes) {
    const double used = percent(held_peak(node), node.allocation.memory_bytes).value_or(0);
    if (used > job.limits.memory_limit_percent) return warn(used, " on " + node.allocation.name);
  }
  const double used = report.efficiency.memory.value_or(0);
  return report.nodes.empty() && used > job.limits.memory_limit_percent ? Outcome(warn(used, ""))
                                                                        : std::nullopt;
}

}  // namespace jobperf::rules
