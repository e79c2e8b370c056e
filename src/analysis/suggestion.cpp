#include "analysis/suggestion.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/gpu_usage.hpp"
#include "analysis/runs.hpp"
#include "analysis/seen_memory.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

using Runs = std::vector<const Report*>;

// Where the work is uneven, every node must still have what the busiest needs.
Figure cores_needed(const Report& run) {
  if (has_finding(run, Rule::pinned) || has_finding(run, Rule::oversubscribed) || lacked_memory(run) ||
      run.job.exceeded_limit == "ncpus")
    return cores_asked_for(run);
  if (has_finding(run, Rule::serial)) return 1;
  Figure cores = sustained_cores(run);
  if (!cores) return cores;
  Figure busiest;
  for (const auto& node : run.nodes) busiest.raise_to(node.cores_mean);
  const double unevenness =
      ratio(busiest, run.used.cores_mean, static_cast<double>(run.nodes.size())).value_or(1);
  return std::max({1.0, std::ceil((*cores * std::max(1.0, unevenness)) - 0.1), run.gpus.value_or(0)});
}

void size_cores(const Runs& runs, const Report& latest, const Thresholds& limits, Suggestion& suggestion) {
  const auto wastes_cores = [](const Report* run) {
    return has_finding(*run, Rule::low_cpu) || has_finding(*run, Rule::serial);
  };
  const double asked = cores_asked_for(latest).value_or(0);
  if (asked <= 1 || std::ranges::none_of(runs, wastes_cores)) return;
  const auto leave = [&](const std::string& why) {
    suggestion.remarks.push_back("The cores stay: " + why + ".");
  };
  if (is_given_whole_nodes(latest)) return leave("the job is given whole nodes, however few it asks for");
  if (may_hold_uncounted_gpus(latest))
    return leave(
        "they may feed GPUs, which this cluster's accounting does not record. With --script, jobperf can "
        "tell");
  Runs attempts = with_earlier_attempts(runs);
  attempts.erase(std::remove_if(attempts.begin() + std::ssize(runs), attempts.end(),
                                [](const Report* attempt) { return !attempt->is_judged; }),
                 attempts.end());
  double most = 1;
  for (const Report* run : attempts) {
    const Figure cores = cores_needed(*run);
    if (!cores && std::ranges::all_of(runs, wastes_cores))
      leave("an average cannot show whether the job needs them all at times. A recording can");
    if (!cores) return;
    most = std::max(most, *cores);
  }
  if (most == 1 || most < asked * limits.cpu_note_percent / 100) suggestion.need.cores = most;
}

void raise_other_limits(const Runs& runs, Need& need) {
  for (const Report* run : runs) {
    const Job& job = run->job;
    if (!job.exceeded_amount || job.exceeded_limit.empty() || job.exceeded_limit == "ncpus") continue;
    auto& limit = job.exceeded_limit == "cput" ? need.cpu_limit_seconds : need.virtual_memory_bytes;
    limit = std::max(limit.value_or(0), 2 * *job.exceeded_amount);
  }
}

void size_gpus(const Runs& runs, Suggestion& suggestion) {
  std::ptrdiff_t most_used = 0;
  std::ptrdiff_t fewest_held = std::numeric_limits<int>::max();
  for (const Report* run : runs) {
    if (!has_finding(*run, Rule::idle_gpu) || !run->used.gpus.utilization_mean_percent.is_whole()) return;
    for (const auto& node : run->nodes) {
      const auto& gpus = node.gpus.items;
      if (std::ssize(gpus) < node.allocation.gpus) return;
      most_used = std::max(most_used, std::ssize(gpus) - std::ranges::count_if(gpus, was_never_used));
      fewest_held = std::min(fewest_held, std::ssize(gpus));
    }
  }
  // With none in use, it is more likely the program that is wrong than the request.
  if (most_used > 0 && most_used < fewest_held) suggestion.need.node_gpus = static_cast<int>(most_used);
}

// Such a site refuses lines for memory or cores. Both may follow the GPUs, so those must not fall either.
void keep_what_the_site_sets(const std::string& partition, Suggestion& suggestion) {
  Need& need = suggestion.need;
  keep_memory("this site sets the memory and cores of jobs in " + partition, suggestion);
  if (need.node_gpus) {
    suggestion.remarks.push_back(counted(*need.node_gpus, "GPU") +
                                 " a node would do, but the job's memory and cores may follow their number.");
  }
  need.node_gpus.reset();
}

std::string why_provisional(const Runs& runs, const Report& latest, const Thresholds& limits) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(runs, holds); };
  if (any([](const Report* run) { return !run->job.has_ended(); })) return "the job is still running";
  if (any([](const Report* run) {
        const bool rests_on_samples = run->used.memory_peak().measured_by != MeasuredBy::accounting;
        // The kernel's counts reach back before the first sample, so a bound holds however late that came.
        return !run->used.memory_peak().is_whole() || (rests_on_samples && run->used.sampled_coverage < 1 &&
                                                       seen_memory(*run).basis != MemoryBasis::bounded);
      }))
    return "only a part of the job was measured";
  if (any([](const Report* run) { return !run->used.cpu().is_whole(); }))
    return "only a part of the job's CPU time was measured";
  if (!any([](const Report* run) { return got_to_its_end(*run); })) return "no run got to its end";
  if (any([&](const Report* run) { return run->job.requested.nodes != latest.job.requested.nodes; }))
    return "the runs had different numbers of nodes";
  const auto is_unsure = [&](const Report* run) {
    return run->used.walltime_seconds.value_or(0) < limits.min_runtime_seconds &&
           seen_memory(*run).basis != MemoryBasis::bounded;
  };
  if (std::ranges::all_of(runs, is_unsure))
    return latest.nodes.empty() ? "accounting sees little of so short a job"
                                : "so short a job got few samples";
  const auto has_only_a_total = [](const Report* run) {
    return run->nodes.empty() && run->job.nodes.size() > 1 &&
           std::ranges::none_of(run->job.steps,
                                [](const Step& step) { return static_cast<bool>(step.largest_task_bytes); });
  };
  return any(has_only_a_total) ? "accounting does not tell how memory was shared among the nodes" : "";
}

}  // namespace

Suggestion suggest(const std::vector<const Report*>& runs, const Thresholds& limits, JavaHeap heap) {
  const Report& latest = latest_run(runs);
  Suggestion suggestion{.runs = runs.size(),
                        .before = latest.job.requested,
                        .run_seconds = latest.used.walltime_seconds,
                        .provisional = why_provisional(runs, latest, limits)};
  suggestion.before.gpus = latest.gpus;
  Need& need = suggestion.need;
  for (const Report* run : runs)
    need.busy_cores =
        std::max(need.busy_cores, sustained_cores(*run).value_or(run->used.cores_mean.value_or(0)));
  if (latest.partition_limits) need.most_core_memory_bytes = latest.partition_limits->most_core_memory_bytes;
  const bool is_fixed = std::ranges::count(limits.fixed_partitions, latest.job.partition) > 0;
  if (std::ranges::any_of(runs, [&](const Report* run) { return shows_its_needs(*run, limits); })) {
    if (!is_fixed) size_cores(runs, latest, limits, suggestion);
    size_gpus(runs, suggestion);
  }
  const auto has_gaps = [](const Report* run) {
    return !run->profile.empty() && run->used.sampled_coverage < 1;
  };
  if (need.cores && suggestion.provisional.empty() && std::ranges::any_of(runs, has_gaps))
    suggestion.provisional = "the cores rest on samples of only a part of the run";
  if (is_fixed) {
    keep_what_the_site_sets(latest.job.partition, suggestion);
  } else {
    size_memory(runs, limits, heap, suggestion);
  }
  size_time(runs, limits, suggestion);
  raise_other_limits(runs, need);
  return suggestion;
}

std::optional<double> Suggestion::change_of(Figure Resources::* amount) const {
  const Figure factor = ratio(directives.totals.*amount, before.*amount);
  return factor ? std::optional(*factor) : std::nullopt;
}

std::vector<std::string> Suggestion::all_remarks() const {
  std::vector<std::string> all{memory_reason};
  if (change_of(&Resources::walltime_seconds).value_or(1) < 1)
    all.emplace_back("The time limit is for the same work; a larger input may take longer.");
  if (need.cores && change_of(&Resources::cores).value_or(1) < 1 &&
      change_of(&Resources::walltime_seconds).value_or(1) > 1)
    all.emplace_back("The time limit allows for the job to be slower on fewer cores.");
  if (!provisional.empty() && !directives.lines.empty())
    all.push_back("This is provisional: " + provisional + ".");
  all.insert(all.end(), remarks.begin(), remarks.end());
  all.insert(all.end(), directives.remarks.begin(), directives.remarks.end());
  return all;
}

Savings Suggestion::savings() const {
  const Resources& after = directives.totals;
  const auto less = [&](Figure Resources::* amount) {
    return before.*amount && after.*amount ? *(before.*amount) - *(after.*amount) : 0;
  };
  const double hours = run_seconds.value_or(0) / 3600;
  Savings savings{less(&Resources::cores) * hours, less(&Resources::gpus) * hours,
                  less(&Resources::memory_bytes)};
  // Slurm's backfill writes 365 days where there is no limit, and nobody has asked for those.
  constexpr double no_limit_seconds = 365 * 86400;
  if (before.walltime_seconds.value_or(no_limit_seconds) >= no_limit_seconds || !after.walltime_seconds)
    return savings;
  const auto reserved_less = [&](Figure Resources::* amount) {
    return (((before.*amount).value_or(0) * *before.walltime_seconds) -
            ((after.*amount).value_or(0) * *after.walltime_seconds)) /
           3600;
  };
  savings.reserved_core_hours = reserved_less(&Resources::cores);
  savings.reserved_gpu_hours = reserved_less(&Resources::gpus);
  return savings;
}

}  // namespace jobperf
