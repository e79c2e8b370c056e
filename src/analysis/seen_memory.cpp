#include "analysis/seen_memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/runs.hpp"
#include "model/host_list.hpp"
#include "model/steps.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

double poll_seconds(const Report& run) {
  constexpr double usual_seconds = 30;
  const auto of_site = run.partition_limits ? run.partition_limits->accounting_poll_seconds : std::nullopt;
  return run.job.accounting_poll_seconds.value_or(of_site.value_or(usual_seconds));
}

// The most that any node can have held, by the largest task times the tasks on a node; 0 if no step names
// one.
double polled_node_bytes(const Job& job) {
  double bytes = 0;
  const StepsByNode steps(list_of(job.steps));
  for (const StepList& group : steps.groups())
    bytes = std::max(bytes, sweep_memory(group, busiest_node_share).value_or(0));
  return bytes;
}

// Accounting knows no fullest node.
NodePeak accounted_peak(const Report& run) {
  const Job& job = run.job;
  const double total = *run.used.memory_peak().estimate;
  const double nodes = std::max(1.0, job.requested.nodes.value_or(1));
  return {.bytes = std::max(total / nodes, std::min(total, polled_node_bytes(job))),
          .allocated_bytes = ratio(job.requested.memory_bytes, nodes)};
}

bool every_node_was_measured(const Report& run) {
  return !run.nodes.empty() && run.nodes.size() >= run.job.nodes.size() &&
         std::ranges::all_of(run.nodes, [](const NodeReport& node) {
           return node.memory_coverage >= 1 && node.values[Metric::memory_peak];
         });
}

// The job's limit also stands in for a bound that is missing, and then says nothing of the job.
bool has_measured_bound(const Report& run) {
  const Total& peak = run.used.memory_peak();
  return run.job.has_ended() && peak.is_whole() && peak.upper &&
         std::ranges::all_of(run.nodes, [&](const NodeReport& node) {
           const Figure& upper = node.values[Metric::memory_peak_upper];
           return upper && (!peak.upper_basis.limit || node.memory_mark_bytes.value_or(0) + mib >= *upper);
         });
}

std::string why_polls_were_blind(const Report& run) {
  const Job& job = run.job;
  if (const double seconds = run.used.walltime_seconds.value_or(0); spans_few_polls(seconds, run)) {
    return fmt::format("accounting looks every {:.0f} s, and can miss the peak of a run of {}",
                       poll_seconds(run), format_duration(seconds));
  }
  for (const auto& step : job.steps) {
    if (step.has_unread_tasks && step.id != "extern" && may_have_worked(step, job))
      return fmt::format("accounting read zero for some tasks of step {}, which may be the largest", step.id);
  }
  // Polls that met only a waiting shell say nothing of work that was brief enough to fall between them.
  constexpr double shell_bytes = 16 * mib;
  const double bytes = *run.used.memory_peak().estimate;
  const double cpu_seconds = run.used.cpu().estimate.value_or(0);
  if (bytes < shell_bytes * job.requested.nodes.value_or(1) && cpu_seconds > 0 &&
      spans_few_polls(cpu_seconds / job.requested.cores.value_or(1), run))
    return fmt::format("accounting saw only {}, and the job's work may have come between its looks",
                       format_bytes(bytes));
  const auto unread = nodes_without_steps(job);
  return unread.empty() ? ""
                        : fmt::format("accounting saw nothing of what ran on {}", compress_hosts(unread));
}

std::string why_blind(const Report& run, const SeenMemory& seen) {
  const Total& peak = run.used.memory_peak();
  if (!peak.is_whole()) return "only a part of the run was measured";
  if (const double seconds = unsampled_tail_seconds(run); seconds > 0)
    return fmt::format("the last {} of the run were not sampled", format_duration(seconds));
  for (const auto& node : run.nodes) {
    if (seen.is_polled && node.values[Metric::memory_peak].value_or(1) == 0)
      return fmt::format("the memory of {} reads zero", node.allocation.name);
  }
  if (seen.is_polled) return why_polls_were_blind(run);
  // Processes that have ended leave no mark, so only accounting can have seen what ran without samples.
  if (peak.measured_by != MeasuredBy::processes || run.used.sampled_coverage >= 1) return "";
  const std::string why = why_polls_were_blind(run);
  return why.empty() ? "" : "only a part of the run was sampled, and " + why;
}

}  // namespace

bool spans_few_polls(double seconds, const Report& run) {
  constexpr double fewest_polls = 4;
  return seconds < fewest_polls * poll_seconds(run);
}

SeenMemory seen_memory(const Report& run) {
  const Total& peak = run.used.memory_peak();
  if (!peak.estimate) return {.why_blind = "it was not measured (" + peak.estimate.reason() + ")"};
  const bool is_measured = every_node_was_measured(run);
  const bool is_bounded = is_measured && has_measured_bound(run);
  SeenMemory seen{.is_polled = !is_measured || (!is_bounded && peak.measured_by == MeasuredBy::accounting),
                  .may_be_cache = peak.may_include_cache};

  // What the job reached beyond the sum of its nodes may all have been on one of them.
  double beyond = is_measured ? *peak.estimate : 0;
  for (const auto& node : run.nodes) beyond -= node.values[Metric::memory_peak].value_or(0);
  const double polled = is_measured && !is_bounded && peak.measured_by != MeasuredBy::processes
                            ? polled_node_bytes(run.job)
                            : 0;
  for (const auto& node : run.nodes) {
    const Figure& own = node.values[Metric::memory_peak];
    if (!own) continue;
    const Figure& allocated = node.allocation.memory_bytes;
    seen.nodes.push_back({*own + (beyond > *own / 100 ? beyond : 0),
                          is_bounded ? *node.values[Metric::memory_peak_upper]
                                     : std::max(node.memory_mark_bytes.value_or(0), polled),
                          allocated ? allocated : mean_node_memory(run.job), *own - *held_peak(node)});
  }
  if (!is_measured) seen.nodes.push_back(accounted_peak(run));
  if (!is_bounded) seen.why_blind = why_blind(run, seen);
  if (seen.why_blind.empty()) seen.basis = is_bounded ? MemoryBasis::bounded : MemoryBasis::estimated;
  return seen;
}

}  // namespace jobperf
