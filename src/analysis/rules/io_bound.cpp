#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {
namespace {

// By the kernel's pressure figures where there are any, else by the threads' states.
double waiting_percent(const NodeReport& node, const Report& report) {
  constexpr double fewest_threads = 0.25;
  const double waiting = node.means[Metric::io_waiting_threads].value_or(0);
  const double by_states = waiting < fewest_threads
                               ? 0
                               : 100 * waiting / (waiting + node.means[Metric::runnable_threads].value_or(0));
  // Pressure does not count waiting for a network file system.
  return std::max(by_states,
                  percent(node.values[Metric::io_pressure], report.used.walltime_seconds).value_or(0));
}

}  // namespace

Outcome io_bound(const Case& job) {
  const Report& report = job.report;
  if (job.has_found(Rule::memory_thrash) || !job.is_measured_long_enough() ||
      report.efficiency.cpu.value_or(0) >= job.limits.cpu_note_percent)
    return std::nullopt;
  const auto waiting = [&](const NodeReport& node) { return waiting_percent(node, report); };
  const NodeReport& worst = *std::ranges::max_element(report.nodes, {}, waiting);
  if (waiting(worst) < job.limits.io_wait_percent) return std::nullopt;
  return Finding{
      Level::warning,
      fmt::format("On {}, the job waits for I/O {:.0f} % of the time. More cores will not help: use faster "
                  "or local storage, or fewer and larger reads and writes.",
                  worst.allocation.name, std::min(waiting(worst), 100.0))};
}

}  // namespace jobperf::rules
