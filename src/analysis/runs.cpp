#include "analysis/runs.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/whole_report.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

// The most that any node can have held, by the largest task times the tasks on a node; 0 if no step names
// one.
double busiest_node_bytes(const Job& job) {
  double bytes = 0;
  const StepsByNode steps(list_of(job.steps));
  for (const StepList& group : steps.groups())
    bytes = std::max(bytes, sweep_memory(group, busiest_node_share).value_or(0));
  return bytes;
}

// Accounting knows no busiest node.
NodeMemory accounted_node_memory(const Report& run) {
  const Job& job = run.job;
  const Figure& total = run.used.memory_peak().estimate;
  if (!total) return {total, total};
  Figure bytes = ratio(total, job.requested.nodes.value_or(1));
  bytes.raise_to(std::min(*total, busiest_node_bytes(job)));
  return {bytes, ratio(bytes, ratio(job.requested.memory_bytes, job.requested.nodes.value_or(1))),
          run.used.memory_peak().may_include_cache};
}

}  // namespace

std::vector<const Report*> runs_of(const Report& report) {
  std::vector<const Report*> runs;
  if (report.parts.empty() && report.job.has_started()) runs.push_back(&report);
  for (const auto& part : report.parts) {
    if (part.job.has_started()) runs.push_back(&part);
  }
  return runs;
}

std::vector<const Report*> with_earlier_attempts(std::vector<const Report*> runs) {
  for (const Report* run : std::vector(runs)) {
    for (const auto& attempt : run->earlier_attempts) {
      if (attempt.job.has_started()) runs.push_back(&attempt);
    }
  }
  return runs;
}

double unsampled_tail_seconds(const Report& run) {
  constexpr double teardown_seconds = 5;
  const Total& peak = run.used.memory_peak();
  const bool is_bounded = peak.upper && !peak.upper_basis.limit;
  if (is_bounded || !run.used.measured_since || !run.job.end_time ||
      peak.measured_by == MeasuredBy::accounting)
    return 0;
  const double seconds = RunSpans(run.job, run.time).whole().end - run.used.measured_until;
  return seconds > std::max(teardown_seconds, run.used.walltime_seconds.value_or(0) / 10) ? seconds : 0;
}

bool was_killed_for_memory(const Report& run) {
  return run.job.ran_out_of_memory() || run.used[Metric::oom_kills].estimate.value_or(0) > 0;
}

std::string subject_of(const Report& report, const std::vector<const Report*>& runs) {
  if (report.parts.empty()) return "The job";
  return (report.kind == JobKind::array ? "Task" : "Component") + std::string(runs.size() > 1 ? "s " : " ") +
         first_of_parts(runs.front()->job.id, std::ssize(runs));
}

bool has_default_memory(const Report& run) {
  const Resources& requested = run.job.requested;
  const auto is = [&](const Figure& each, const Figure& count) {
    constexpr double rounding = 0.001;
    return each && std::abs(ratio(requested.memory_bytes, count).value_or(0) - *each) <= *each * rounding;
  };
  const auto& limits = run.partition_limits;
  return limits && (is(limits->default_core_memory_bytes, requested.cores) ||
                    is(limits->default_node_memory_bytes, requested.nodes) ||
                    is(limits->default_gpu_memory_bytes, run.gpus));
}

bool holds_whole_nodes(const Report& run) {
  const Figure cores = run.partition_limits.value_or(PartitionLimits()).node_cores;
  return run.job.is_exclusive ||
         (cores && ratio(run.job.requested.cores, run.job.requested.nodes).value_or(0) >= *cores);
}

double measured_seconds(const Report& run) {
  return run.used.measured_since && run.parts.empty() ? run.used.measured_until - *run.used.measured_since
                                                      : 0;
}

Figure cores_asked_for(const Report& run) {
  const Figure& given = run.job.requested.cores;
  return given ? Figure(std::min(*given, run.job.cores_asked.value_or(*given))) : given;
}

NodeMemory busiest_node_memory(const Report& run) {
  constexpr double few_samples_seconds = 600;  // of jobperfd's, 60 by default
  const Total& peak = run.used.memory_peak();
  if (std::ranges::any_of(run.nodes, [](const NodeReport& node) { return node.memory_coverage < 1; })) {
    NodeMemory memory = accounted_node_memory(run);
    for (const auto& node : run.nodes) {
      const Figure& seen = node.values[Metric::memory_peak];
      memory.bytes.raise_to(seen);
      memory.share.raise_to(ratio(seen, node.allocation.memory_bytes));
    }
    return memory;
  }
  const bool is_short = run.used.walltime_seconds.value_or(0) < few_samples_seconds;
  NodeMemory memory;
  double all_nodes = 0;
  for (const auto& node : run.nodes) {
    Figure bytes = node.values[Metric::memory_peak];
    // Between few samples, a spike may hide in what looks like page cache.
    const bool has_few_samples = run.used.sampled_coverage < 1 || (is_short && !node.sample_time);
    if (const double mark = node.memory_mark_bytes.value_or(0); has_few_samples && mark > bytes.value_or(0)) {
      memory.may_be_too_high = memory.may_be_too_high || are_far_apart(bytes.value_or(0), mark);
      bytes = mark;
    }
    all_nodes += bytes.value_or(0);
    memory.bytes.raise_to(bytes);
    const Figure even_share = ratio(run.job.requested.memory_bytes, run.job.requested.nodes);
    memory.share.raise_to(
        ratio(bytes, node.allocation.memory_bytes ? node.allocation.memory_bytes : even_share));
  }
  if (!memory.bytes) return accounted_node_memory(run);

  // What the job reached unseen may all have been on one node.
  double unseen = peak.estimate.value_or(0) - all_nodes;
  const bool has_no_mark =
      (!peak.upper || peak.upper_basis.limit) && peak.measured_by != MeasuredBy::processes;
  if (const double polled = has_no_mark ? busiest_node_bytes(run.job) : 0;
      are_far_apart(*memory.bytes, polled)) {
    unseen = std::max(unseen, polled - *memory.bytes);
    memory.may_be_too_high = true;
  }
  if (unseen > *memory.bytes / 100) {
    memory.share = ratio(memory.share, *memory.bytes, *memory.bytes + unseen);
    memory.bytes.add(unseen);
    memory.may_be_too_high = memory.may_be_too_high || run.job.accounting_counts_cache.value_or(true);
  }
  return memory;
}

Figure sustained_cores(const Report& run) {
  constexpr size_t fewest_buckets = 8;
  constexpr double most_of_the_run = 0.8;
  constexpr double start_up_seconds = 5;
  const auto& profile = run.profile;
  const bool is_covered =
      profile.size() >= fewest_buckets && !run.used.incomplete &&
      measured_seconds(run) + start_up_seconds >= run.used.walltime_seconds.value_or(0) * most_of_the_run;
  if (!is_covered) return Absent{"only the average is known"};
  const size_t window = std::max<size_t>(2, profile.size() / 30);
  double highest = run.used.cores_mean.value_or(0);
  double sum = 0;
  for (size_t index = 0; index < profile.size(); ++index) {
    sum += profile[index].cores - (index >= window ? profile[index - window].cores : 0);
    highest = std::max(highest, sum / static_cast<double>(window));
  }
  return highest;
}

}  // namespace jobperf
