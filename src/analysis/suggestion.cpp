#include "analysis/suggestion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/gpu_usage.hpp"
#include "analysis/runs.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

using Runs = std::vector<const Report*>;

bool has_finding(const Report& run, Rule rule) {
  return std::ranges::count(run.findings, rule, &Finding::rule) > 0;
}

bool is_completed(const Report* run) {
  return run->job.state == "COMPLETED" && !was_killed_for_memory(*run);
}

Figure mean_node_memory(const Job& job) {
  return ratio(job.requested.memory_bytes, job.requested.nodes);
}

// One that failed may have done so before its real work, and one that has just begun may not have got there.
bool shows_its_needs(const Report& run, const Thresholds& limits) {
  const std::string& state = run.job.state;
  if (state == "COMPLETED" || state == "TIMEOUT") return true;
  return (!run.job.has_ended() || state == "UNKNOWN") &&
         run.used.walltime_seconds.value_or(0) >= limits.min_runtime_seconds;
}

void limit_memory(const Report& latest, bool may_grow, Suggestion& suggestion) {
  const Job& job = latest.job;
  Need& need = suggestion.need;
  if (!may_grow && need.memory_factor > 0) need.most_memory_factor = 1 / *need.memory_factor;
  if (!latest.partition_limits || !may_grow) return;
  const Figure& each = latest.partition_limits->most_node_memory_bytes;
  const Figure most = each ? each : ratio(latest.partition_limits->most_memory_bytes, job.requested.nodes);
  if (!most) return;
  // The job has had its present amount, whatever the rules say.
  need.most_memory_factor = std::max(*most, mean_node_memory(job).value_or(0)) / *need.node_memory_bytes;
  if (*need.most_memory_factor >= 1) return;
  suggestion.remarks.push_back(
      fmt::format("The partition allows at most {} a node; more takes another partition, or more nodes.",
                  format_bytes(*most)));
}

// What one run wants on its busiest node, and as a factor of what it had.
struct MemoryNeed {
  double bytes = 0;
  double factor = 0;
  bool is_exact = false;
};

MemoryNeed memory_need(const Report& run, const NodeMemory& used, double margin) {
  constexpr double suspect_bytes = 16 * mib;
  Figure had = mean_node_memory(run.job);
  for (const auto& node : run.job.nodes) had.raise_to(node.memory_bytes);
  if (was_killed_for_memory(run)) return {*had * 2, 2, true};
  const MemoryNeed wanted{*used.bytes * margin, used.share.value_or(0) * margin};
  // Cache fills whatever there is, and is no reason to ask for more.
  if (used.may_be_too_high && wanted.factor > 1 && had) return {*had, 1, true};
  if (run.used.memory_peak().measured_by != MeasuredBy::accounting || *used.bytes >= suspect_bytes)
    return wanted;
  // Polling has seen little but the shell, and may have missed the program.
  const double careful = std::min(gib, had.value_or(gib));
  return {careful, ratio(careful, had).value_or(0), true};
}

void add_memory_need(const Report& run, const Job& job, double margin, Need& need) {
  const NodeMemory used = busiest_node_memory(run);
  if (!used.bytes && !was_killed_for_memory(run)) return;
  const MemoryNeed wanted = memory_need(run, used, margin);
  if (wanted.bytes >= need.node_memory_bytes.value_or(0)) need.memory_is_exact = wanted.is_exact;
  need.node_memory_bytes = std::max(need.node_memory_bytes.value_or(0), wanted.bytes);
  need.memory_is_lower_bound = need.memory_is_lower_bound || was_killed_for_memory(run);
  const Figure had = mean_node_memory(run.job);
  if (const Figure factor = ratio(had ? wanted.factor * *had : wanted.bytes, mean_node_memory(job)))
    need.memory_factor = std::max(need.memory_factor.value_or(0), *factor);
  for (const auto& step : run.job.steps) {
    if (step.spans_job || step.cores.value_or(0) >= run.job.requested.cores.value_or(0)) continue;
    need.step_core_memory_bytes =
        std::max(need.step_core_memory_bytes, ratio(step.memory_peak_bytes, step.cores, margin).value_or(0));
  }
}

void size_memory(const Runs& runs, const Report& latest, const Thresholds& limits, Suggestion& suggestion) {
  const Job& job = latest.job;
  constexpr long many_runs = 10;
  const double margin = std::ranges::count_if(runs, is_completed) >= many_runs
                            ? limits.memory_margin_many_runs
                            : limits.memory_margin;
  Need& need = suggestion.need;
  const auto leave = [&](const std::string& why) {
    suggestion.remarks.push_back("Memory stays: " + why + ".");
    need.node_memory_bytes = need.memory_factor = std::nullopt;
  };
  for (const Report* run : runs) {
    if (!was_killed_for_memory(*run)) continue;
    if (!mean_node_memory(run->job))
      return leave("the job ran out of it without having named an amount. Ask for well above its peak");
    add_memory_need(*run, job, margin, need);
  }
  for (const Report* run : with_earlier_attempts(runs)) {
    if (!was_killed_for_memory(*run)) add_memory_need(*run, job, margin, need);
  }
  if (!need.node_memory_bytes) return leave(runs.front()->used.memory_peak().estimate.reason());
  const double factor = need.memory_factor.value_or(0);
  if (factor < 1 &&
      std::ranges::none_of(runs, [&](const Report* run) { return shows_its_needs(*run, limits); }))
    return leave("no run has got far enough to show what it needs");
  const auto measured = std::ranges::count_if(runs, [](const Report* run) {
    return run->used.memory_peak().is_whole() && unsampled_tail_seconds(*run) == 0;
  });
  if (const double seconds = unsampled_tail_seconds(latest); factor < 1 && measured == 0 && seconds > 0)
    return leave("the last " + format_duration(seconds) +
                 " of the run were not sampled. A shorter -rate leaves less");
  if (factor < 1 && measured * 2 <= std::ssize(runs)) {
    return leave(runs.size() == 1
                     ? "only a part of the run was measured"
                     : fmt::format("it was measured in full for only {} of {} runs", measured, runs.size()));
  }
  if (factor < 1 && need.memory_factor && holds_whole_nodes(latest))
    return leave("the job holds whole nodes, so nobody else could use it");
  // Neither the margin nor rounding may raise what a finding calls too much.
  limit_memory(latest,
               !need.memory_factor || need.memory_is_lower_bound ||
                   factor >= std::max(1.0, margin * limits.memory_note_percent / 100),
               suggestion);
}

void size_time(const Runs& runs, const Report& latest, const Thresholds& limits, Suggestion& suggestion) {
  const Job& job = latest.job;
  Figure seconds;
  bool has_finished = false;
  for (const Report* run : runs) {
    const Figure& took = run->used.walltime_seconds;
    if (run->job.state == "TIMEOUT")
      seconds.raise_to(2 * run->job.requested.walltime_seconds.value_or(took.value_or(0)));
    // A run that was cut short, or goes on, shows only that it takes at least so long.
    else if (took)
      seconds.raise_to(tidy_seconds(*took * limits.time_margin));
    if (run->job.state == "TIMEOUT") suggestion.need.walltime_is_lower_bound = true;
    has_finished = has_finished || (took && is_completed(run)) || run->job.state == "TIMEOUT";
  }
  if (!has_finished) return;
  const double most =
      std::max((latest.partition_limits ? latest.partition_limits->most_walltime_seconds : Figure())
                   .value_or(*seconds),
               job.requested.walltime_seconds.value_or(0));
  suggestion.need.walltime_seconds = std::min(*seconds, most);
  if (*seconds <= most) return;
  suggestion.remarks.push_back(
      fmt::format("The partition allows at most {}; longer takes another partition, or checkpoints.",
                  format_duration(most)));
}

// Where the work is uneven, every node must still have what the busiest needs.
Figure cores_needed(const Report& run) {
  for (const Rule rule : {Rule::pinned, Rule::oversubscribed, Rule::out_of_memory}) {
    if (has_finding(run, rule)) return cores_asked_for(run);
  }
  Figure cores = sustained_cores(run);
  if (!cores) return has_finding(run, Rule::serial) ? Figure(1) : cores;
  Figure busiest;
  for (const auto& node : run.nodes) busiest.raise_to(node.cores_mean);
  const double unevenness =
      ratio(busiest, run.used.cores_mean, static_cast<double>(run.nodes.size())).value_or(1);
  return std::max({1.0, std::ceil((*cores * std::max(1.0, unevenness)) - 0.1), run.gpus.value_or(0)});
}

void size_cores(const Runs& runs, const Report& latest, const Thresholds& limits, Suggestion& suggestion) {
  const auto wastes_cores = [](const Report* run) { return has_finding(*run, Rule::low_cpu); };
  if (std::ranges::none_of(runs, wastes_cores)) return;
  double most = 1;
  for (const Report* run : runs) {
    const Figure cores = cores_needed(*run);
    if (!cores && std::ranges::all_of(runs, wastes_cores)) {
      suggestion.remarks.emplace_back(
          "The cores stay: an average cannot show whether the job needs them all at times. A recording can.");
    }
    if (!cores) return;
    most = std::max(most, *cores);
  }
  if (most < cores_asked_for(latest).value_or(0) * limits.cpu_note_percent / 100)
    suggestion.need.cores = most;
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

std::string why_provisional(const Runs& runs, const Report& latest, const Thresholds& limits) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(runs, holds); };
  if (any([](const Report* run) { return !run->job.has_ended(); })) return "the job is still running";
  if (any([](const Report* run) {
        const bool rests_on_samples = run->used.memory_peak().measured_by != MeasuredBy::accounting;
        return !run->used.cpu().is_whole() || !run->used.memory_peak().is_whole() ||
               (rests_on_samples && run->used.sampled_coverage < 1);
      }))
    return "only a part of the job was measured";
  if (!any(is_completed)) return "no run got to its end";
  if (any([&](const Report* run) { return run->job.requested.nodes != latest.job.requested.nodes; }))
    return "the runs had different numbers of nodes";
  const auto is_unsure = [&](const Report* run) {
    const auto has_samples = [](const NodeReport& node) {
      return node.sample_time && node.memory_coverage >= 1;
    };
    return std::ranges::none_of(run->nodes, has_samples) &&
           run->used.walltime_seconds.value_or(0) < limits.min_runtime_seconds;
  };
  if (std::ranges::all_of(runs, is_unsure))
    return latest.nodes.empty() ? "accounting can miss the peak of so short a job"
                                : "so short a job got few samples";
  const auto has_only_a_total = [](const Report* run) {
    return run->nodes.empty() && run->job.nodes.size() > 1 &&
           std::ranges::none_of(run->job.steps,
                                [](const Step& step) { return static_cast<bool>(step.largest_task_bytes); });
  };
  return any(has_only_a_total) ? "accounting does not tell how memory was shared among the nodes" : "";
}

}  // namespace

const Report& latest_run(const std::vector<const Report*>& runs) {
  return **std::ranges::max_element(
      runs, {}, [](const Report* run) { return std::pair(run->job.start_time, run->job.submit_time); });
}

Suggestion suggest(const std::vector<const Report*>& runs, const Thresholds& limits) {
  const Report& latest = latest_run(runs);
  Suggestion suggestion{.runs = runs.size(),
                        .before = latest.job.requested,
                        .run_seconds = latest.used.walltime_seconds,
                        .provisional = why_provisional(runs, latest, limits)};
  suggestion.before.gpus = latest.gpus;
  size_memory(runs, latest, limits, suggestion);
  size_time(runs, latest, limits, suggestion);
  if (std::ranges::none_of(runs, [&](const Report* run) { return shows_its_needs(*run, limits); }))
    return suggestion;
  size_cores(runs, latest, limits, suggestion);
  size_gpus(runs, suggestion);
  return suggestion;
}

std::vector<std::string> Suggestion::all_remarks() const {
  std::vector<std::string> all = remarks;
  if (!provisional.empty()) all.insert(all.begin(), "This is provisional: " + provisional + ".");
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
  if (!before.walltime_seconds || !after.walltime_seconds) return savings;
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
