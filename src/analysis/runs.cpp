#include "analysis/runs.hpp"

#include <algorithm>

#include "analysis/forgotten_steps.hpp"

namespace jobperf {
namespace {

// Accounting knows no busiest node.
NodeMemory accounted_node_memory(const Report& run) {
  const Job& job = run.job;
  const Figure& total = run.used.memory_peak_bytes;
  if (!total) return {total, total};
  Figure bytes = ratio(total, job.requested.nodes.value_or(1));
  bytes.raise_to(std::min(*total, busiest_node_bytes(job.steps)));
  return {bytes, ratio(bytes, ratio(job.requested.memory_bytes, job.requested.nodes.value_or(1))),
          job.accounting_counts_cache.value_or(true)};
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

bool was_killed_for_memory(const Report& run) {
  return run.job.ran_out_of_memory() || run.used.oom_kills.value_or(0) > 0;
}

double measured_seconds(const Report& run) {
  double last_time = 0;
  for (const auto& node : run.nodes) last_time = std::max(last_time, node.sample_time.value_or(0));
  return run.used.measured_since ? last_time - *run.used.measured_since : 0;
}

Figure cores_asked_for(const Report& run) {
  const Figure& given = run.job.requested.cores;
  return given ? Figure(std::min(*given, run.job.cores_asked.value_or(*given))) : given;
}

NodeMemory busiest_node_memory(const Report& run) {
  constexpr double few_samples_seconds = 600;  // of jobperfd's, 60 by default
  const bool has_few_samples =
      !run.used.measured_since && run.used.walltime_seconds.value_or(0) < few_samples_seconds;
  const bool was_seen_in_part = attached_late(run) || run.used.has_gaps || has_few_samples;
  const bool has_only_bounds = attached_late(run) || run.used.upper_bound_is_accounted;
  NodeMemory memory;
  double all_nodes = 0;
  for (const auto& node : run.nodes) {
    Figure bytes = node.values[Metric::memory_peak];
    if (!bytes) continue;
    const double upper = node.values[Metric::memory_peak_upper].value_or(0);
    if (was_seen_in_part && upper > *bytes) {
      memory.may_be_cache = memory.may_be_cache || are_far_apart(*bytes, upper);
      bytes = upper;
    }
    all_nodes += *bytes;
    memory.bytes.raise_to(bytes);
    const Figure even_share = ratio(run.job.requested.memory_bytes, run.job.requested.nodes);
    memory.share.raise_to(
        ratio(bytes, node.allocation.memory_bytes ? node.allocation.memory_bytes : even_share));
  }
  if (!memory.bytes) return accounted_node_memory(run);

  // What the job reached unseen may all have been on one node.
  Figure total = run.used.memory_peak_bytes;
  if (has_only_bounds) total.raise_to(run.used.memory_peak_upper_bytes);
  const double unseen = total.value_or(0) - all_nodes;
  if (unseen > *memory.bytes / 100) {
    memory.share = ratio(memory.share, *memory.bytes, *memory.bytes + unseen);
    memory.bytes.add(unseen);
    memory.may_be_cache = memory.may_be_cache || run.job.accounting_counts_cache.value_or(true);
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
