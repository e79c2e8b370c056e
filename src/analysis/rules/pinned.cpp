#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

// Threads queue for the CPUs that they are bound to, while others of the job's stand idle.
Outcome pinned(const Case& job) {
  constexpr double nearly_one = 0.8;
  if (!job.is_measured_long_enough()) return std::nullopt;
  for (const auto& node : job.report.nodes) {
    const double crowded = node.means[Metric::crowded_threads].value_or(0);
    const double runnable = node.means[Metric::runnable_threads].value_or(0);
    const double cores = node.allocation.cores.value_or(0);
    if (crowded < std::max(nearly_one, runnable / 10) || runnable - crowded > cores - nearly_one ||
        node.cores_mean.value_or(cores) > cores - nearly_one)
      continue;
    return Finding{
        Level::warning,
        fmt::format("On {}, {:.0f} busy threads are bound to {:.0f} of the job's {:.0f} cores. Check the "
                    "binding: --cpu-bind, mpirun's --bind-to, OMP_PROC_BIND.",
                    node.allocation.name, runnable, runnable - crowded, cores)};
  }
  return std::nullopt;
}

}  // namespace jobperf::rules
