#include "analysis/memory_peak.hpp"

#include <algorithm>

#include "analysis/memory_sweep.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

Figure upper_bound(const std::vector<NodeReport>& nodes) {
  double upper = 0;
  for (const auto& node : nodes) {
    const Figure& bound = node.values[Metric::memory_peak_upper];
    if (!bound) return Absent{node.allocation.name + ": " + bound.reason()};
    upper += *bound;
  }
  return upper;
}

// As when a recorder is killed with its job.
bool missed_the_end(const Timeline& timeline, const Job& job) {
  return job.has_ended() &&
         !std::ranges::all_of(timeline.nodes(), [](const auto& node) { return node.second.saw_the_end; });
}

// The scheduler's figure, as far as it is evidence of a peak that the nodes missed; 0 otherwise.
double accounted_peak(const Timeline& timeline, const NodePeaks& peaks, const Report& report) {
  const Job& job = report.job;
  const Usage& used = report.used;
  const double all_steps = sweep_memory(job.steps, step_peak).value_or(0);
  if (used.incomplete) return all_steps;
  if (missed_the_end(timeline, job) && job.ran_out_of_memory() && are_far_apart(peaks.best_bytes, all_steps))
    return all_steps;

  const bool forgot = std::ranges::any_of(report.nodes, &NodeReport::took_memory_from_accounting);
  const double forgotten = forgot ? sweep_memory(timeline.earlier_steps(), step_peak).value_or(0) : 0;
  if (used.memory_source == MeasuredBy::processes) {
    // The scheduler counts shared pages once for each sharer, as our upper bound does.
    return std::max(forgotten, are_far_apart(peaks.upper_bytes + forgotten, all_steps) ? all_steps : 0);
  }
  if (job.accounting_counts_cache != false) return forgotten;

  // Tasks need not peak together, and samples from the start would have shown it if they had.
  Figure largest_task;
  for (const auto& step : job.steps) largest_task.raise_to(step.largest_task_bytes);
  const double polled = attached_late(report) ? all_steps : largest_task.value_or(0);
  const double possible = std::min(polled, upper_bound(report.nodes).value_or(polled));
  return std::max(forgotten, are_far_apart(peaks.best_bytes, possible) ? possible : 0);
}

}  // namespace

// Samples give the lower bound. A spike that a node's kernel saw between them is added on top.
NodePeaks add_up_peaks(const Timeline& timeline, const std::vector<NodeReport>& nodes) {
  NodePeaks peaks{.best_bytes = timeline.memory_sum_peak()};
  for (const auto& node : nodes) {
    if (!node.sample_time) continue;
    const double sampled = timeline.nodes().at(node.allocation.name).series[Metric::memory].highest();
    peaks.best_bytes += std::max(0.0, node.values[Metric::memory_peak].value_or(0) - sampled);
    peaks.upper_bytes += node.values[Metric::memory_peak_upper].value_or(0);
  }
  return peaks;
}

void estimate_memory_peak(const Timeline& timeline, const NodePeaks& peaks, Report& report) {
  Usage& used = report.used;
  const double accounted = accounted_peak(timeline, peaks, report);
  const double best = std::max(peaks.best_bytes, accounted);
  used.memory_peak_bytes = best;
  if (accounted > peaks.best_bytes) used.memory_source = MeasuredBy::accounting;
  if (report.nodes.size() == 1) report.nodes.front().values[Metric::memory_peak] = best;

  double counted_twice = 0;
  for (const auto& node : report.nodes) counted_twice += node.values[Metric::memory_overlap].value_or(0);
  used.memory_peak_lower_bytes = std::max(0.0, timeline.memory_sum_peak() - counted_twice);
  used.memory_peak_upper_bytes = upper_bound(report.nodes);
  if (!used.memory_peak_upper_bytes) return;
  used.memory_peak_upper_bytes.raise_to(best);
  if (!missed_the_end(timeline, report.job)) return;

  // The nodes' bound holds only up to their last samples.
  double unseen = sweep_memory(report.job.steps, step_peak).value_or(0);
  const bool saw_a_kill = std::ranges::any_of(
      report.nodes, [](const NodeReport& node) { return node.values[Metric::oom_kills].value_or(0) > 0; });
  if (report.job.ran_out_of_memory() && !saw_a_kill)
    unseen = std::max(unseen, report.job.requested.memory_bytes.value_or(0));
  used.upper_bound_is_accounted = are_far_apart(*used.memory_peak_upper_bytes, unseen);
  if (used.upper_bound_is_accounted) used.memory_peak_upper_bytes = unseen;
}

}  // namespace jobperf
