#include <fmt/core.h>

#include "analysis/rules/rule.hpp"
#include "model/text.hpp"

namespace jobperf::rules {

Outcome oversubscribed(const Case& job) {
  if (!job.is_measured_long_enough()) return std::nullopt;
  for (const auto& node : job.report.nodes) {
    const double runnable = node.means[Metric::runnable_threads].value_or(0);
    const Figure& cores = node.allocation.cores;
    if (!cores || runnable <= std::max(*cores * job.limits.threads_per_core, *cores + 1.5)) continue;
    return Finding{
        Level::warning,
        fmt::format("On {}, {:.0f} threads compete for {}. Start as many as there are cores, for example "
                    "with OMP_NUM_THREADS.",
                    node.allocation.name, runnable, counted(*cores, "core"))};
  }
  return std::nullopt;
}

}  // namespace jobperf::rules
