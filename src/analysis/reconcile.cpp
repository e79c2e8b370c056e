#include "analysis/reconcile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <tuple>

#include "analysis/choice.hpp"
#include "analysis/gpu_usage.hpp"
#include "analysis/node_account.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

using Accounts = std::vector<NodeAccount>;

Figure walltime_of(const Job& job, std::optional<double> first_sample_time, double now) {
  if (!job.has_started()) return Absent{job.has_ended() ? "the job never ran" : "the job has not started"};
  if (!job.elapsed_seconds || !job.is_running()) return job.elapsed_seconds;
  // The scheduler counts whole seconds, and may say 0. Samples, though, also span time spent suspended.
  constexpr double rounding_seconds = 2;
  const double seconds = *job.elapsed_seconds + (now - job.observed_time);
  return std::clamp(now - first_sample_time.value_or(now), seconds, seconds + rounding_seconds);
}

using Sums = std::map<Metric, CombinedTotal>;

// An empty one for each metric that was measured on any node.
Sums sums_to_make(const std::vector<Evidence>& evidence) {
  Sums sums;
  for (const auto& source : evidence) {
    for (const auto& node : source.nodes) {
      for (const auto& [metric, total] : node.totals) {
        if (total.estimate) sums.try_emplace(metric, combine_of(metric));
      }
    }
  }
  return sums;
}

void add_to_sums(const NodeAccount& account, const Totals& totals, const Job& job, const RunSpans& spans,
                 Sums& sums) {
  const std::string& name = account.allocation.name;
  for (auto& [metric, sum] : sums) {
    const Total* own = find_total(totals, metric);
    if (own != nullptr && own->estimate) {
      sum.add(*own, account.held_seconds, name);
    } else if (job.has_ended() && spans.working(name).empty()) {
      // No step ran there, so nothing is missing from the sum.
      sum.add({.upper = own != nullptr ? own->upper : Absent{name + ": nothing measured it"}, .coverage = 1},
              account.held_seconds);
    } else {
      const bool has_reason = !account.seen.empty() && account.seen.front().node->status != NodeStatus::ok;
      const std::string reason = has_reason ? account.seen.front().node->reason : "nothing measured it";
      Total unknown = own != nullptr ? *own : Total();
      unknown.estimate = Absent{reason};
      if (!unknown.upper) unknown.upper = Absent{fmt::format("{}: {}", name, reason)};
      sum.add(unknown, account.held_seconds, name);
    }
  }
}

// Polls count a shared page for each process that has it. After a late look, the mark also allows for
// processes that have ended, whose pages the living ones do not explain.
double polled_if_all_is_shared(const NodeReport& node, bool was_sampled_throughout) {
  const double mark = node.memory_mark_bytes.value_or(0);
  const Figure& processes = node.values[Metric::processes];
  if (was_sampled_throughout || !processes) return mark;
  return std::min(mark, *processes * node.values[Metric::memory_peak].value_or(0));
}

// A scheduler's polls may have met a peak that samples missed, and that the kernel's mark cannot tell from
// cache.
void weigh_polled_peak(const Total& polled, const Report& report, Total& total) {
  if (!total.estimate || !polled.estimate || total.measured_by == MeasuredBy::accounting) return;
  Figure marks;
  for (const auto& node : report.nodes) marks.add(node.memory_mark_bytes);
  double peak = *polled.estimate;
  if (total.measured_by == MeasuredBy::processes) {
    double explained = 0;
    for (const auto& node : report.nodes)
      explained += polled_if_all_is_shared(node, report.used.sampled_coverage >= 1);
    if (!are_far_apart(explained, peak)) return;
  } else if (!report.job.ran_out_of_memory() || (total.upper && !total.upper_basis.limit)) {
    if (polled.may_include_cache) return;
    // Tasks need not peak together, and samples of the whole run would have shown it if they had.
    Figure largest_task;
    for (const auto& step : report.job.steps) largest_task.raise_to(step.largest_task_bytes);
    if (report.used.sampled_coverage >= 1) peak = largest_task.value_or(0);
    peak = std::min(peak, marks.value_or(peak));
  }
  peak = std::min(peak, total.upper.value_or(peak));
  if (are_far_apart(*total.estimate, peak)) adopt_estimate(polled, peak, total);
}

void add_totals(const Sums& sums, const RunSpans& spans, const std::vector<Evidence>& evidence,
                Report& report) {
  const Job& job = report.job;
  const Total by_limit{
      .upper = job.memory_limit_is_enforced ? spans.most_held(&Resources::memory_bytes) : Figure(),
      .upper_basis = {.limit = true}};
  std::vector<const Total*> claims;
  for (const auto& info : metric_table) {
    if (!has_total(info)) continue;
    claims.clear();
    for (const auto& source : evidence) {
      if (const Total* claim = find_total(source.totals, info.metric)) claims.push_back(claim);
    }
    std::optional<Total> of_nodes;
    if (const auto sum = sums.find(info.metric); sum != sums.end())
      claims.push_back(&of_nodes.emplace(sum->second.result()));
    if (claims.empty()) continue;
    if (info.metric == Metric::memory_peak && by_limit.upper && job.has_started())
      claims.push_back(&by_limit);
    Total total = choose_total(claims, combine_of(info.metric));
    for (const auto& source : evidence) {
      if (info.metric == Metric::memory_peak && source.nodes.empty() && source.totals.contains(info.metric))
        weigh_polled_peak(source.totals.at(info.metric), report, total);
    }
    if (!total.estimate && total.estimate.given_reason().empty())
      total.estimate = Absent{"nothing measured it"};
    total.estimate = unless_empty_part(total, info.metric, job.requested.nodes.value_or(1));
    report.used.totals.emplace(info.metric, std::move(total));
  }
}

// The profile is that of the source with the longest stretch of samples.
void add_samples(const std::vector<Evidence>& evidence, Report& report) {
  const auto length = [](const Evidence& source) {
    return std::tuple(source.last_time - source.first_time.value_or(source.last_time + 1),
                      std::string_view(source.origin));
  };
  if (evidence.empty()) return;
  const Evidence& longest = *std::ranges::max_element(evidence, {}, length);
  report.used.measured_since = longest.first_time;
  report.used.measured_until = longest.last_time;
  report.profile = longest.profile;
  for (const auto& source : evidence) {
    report.used.busiest_cores.raise_to(source.busiest_cores);
    report.custody = std::max(report.custody, source.custody);
    if (!source.recording) continue;
    const auto rank = [](const RecordingFacts& facts) {
      return std::tuple(!facts.is_the_sites, facts.samples);
    };
    if (!report.recording || rank(*source.recording) > rank(*report.recording))
      report.recording = source.recording;
  }
}

void add_nodes(const Accounts& accounts, const RunSpans& spans, Sums& sums, Report& report) {
  Usage& used = report.used;
  used.cores_now = used.memory_bytes =
      report.job.is_running() ? Absent{"no node is being sampled"} : Absent{"the job is not running"};
  CombinedTotal sampled(Combine::sum);
  report.nodes.reserve(accounts.size());
  for (const auto& account : accounts) {
    const Totals totals = choose_totals(account, report.job);
    add_to_sums(account, totals, report.job, spans, sums);
    if (account.seen.empty() && !report.job.is_running()) continue;
    const NodeReport& node =
        report.nodes.emplace_back(node_report(account, totals, spans, used.walltime_seconds));
    if (report.job.is_running()) {
      used.cores_now.add(node.rates[Metric::cpu]);
      used.memory_bytes.add(node.values[Metric::memory]);
    }
    sampled.add({.coverage = account.seen.empty() ? 0 : account.seen.front().node->sampled_coverage},
                account.held_seconds);
  }
  used.sampled_coverage = sampled.result().coverage;
  if (report.job.is_running() && used.measured_since && !used.cores_now) used.cores_now = Absent{read_once};
}

// Those of the sources whose figures the nodes' rows show.
void add_notes_of_sources(const Accounts& accounts, Report& report) {
  std::map<std::string_view, const Evidence*> shown;
  for (const auto& account : accounts) {
    if (!account.seen.empty()) shown[account.seen.front().source->origin] = account.seen.front().source;
  }
  for (const auto& [origin, source] : shown) {
    std::ranges::copy(source->notes, std::back_inserter(report.notes));
    if (source->credit.empty()) continue;
    const bool has_peak = report.used.memory_peak().estimate && report.used.memory_peak().origin == origin;
    report.notes.push_back(std::string("The figures for ") + (shown.size() > 1 ? "some nodes" : "each node") +
                           (has_peak ? ", and the memory peak," : "") + " are from " + source->credit + ".");
  }
}

// The scheduler's elapsed time leaves out time spent suspended, which the spans do not.
Held held_by(const Report& report, const RunSpans& spans) {
  const Figure& seconds = report.used.walltime_seconds;
  const auto held = [&](Figure Resources::* amount, const Figure& last) {
    if (!seconds) return seconds;
    if (report.job.earlier_sizes.empty()) return ratio(last, 1, *seconds);
    return ratio(spans.held_seconds(amount), std::max(spans.whole().seconds(), 1e-3), *seconds);
  };
  const Resources& last = report.job.requested;
  return {held(&Resources::nodes, last.nodes), held(&Resources::cores, last.cores),
          held(&Resources::gpus, report.gpus), held(&Resources::memory_bytes, last.memory_bytes)};
}

void add_rates(const RunSpans& spans, Report& report) {
  const Job& job = report.job;
  Usage& used = report.used;
  const auto until = used.cpu().until_time;
  used.cpu_span_seconds = until ? Figure(std::max(1.0, *until - spans.whole().start)) : used.walltime_seconds;
  used.cores_mean = mean_cores(used.cpu().estimate, used.cpu_span_seconds);
  const Figure cores = job.earlier_sizes.empty() ? job.requested.cores
                                                 : ratio(report.held.core_seconds, used.walltime_seconds);
  report.efficiency = {
      .walltime = percent(used.walltime_seconds, job.requested.walltime_seconds),
      .cpu = percent(used.cores_mean, cores),
      .cpu_of_asked = percent(used.cores_mean, job.earlier_sizes.empty() ? job.cores_asked : cores),
      .memory = percent(used.memory_peak().estimate, spans.most_held(&Resources::memory_bytes))};
}

void add_other_tools_peaks(Report& report) {
  Usage& used = report.used;
  for (const auto& step : report.job.steps) used.largest_step_bytes.raise_to(largest_task_times_tasks(step));
  used.largest_task_sweep_bytes = sweep_memory(list_of(report.job.steps), largest_task_times_tasks);
  if (report.job.steps.empty())
    used.largest_step_bytes = used.largest_task_sweep_bytes = Absent{"accounting lists no steps"};
}

}  // namespace

Report reconcile(const Job& job, const RunSpans& spans, const std::vector<Evidence>& evidence, double now) {
  Report report{.time = now, .job = job, .gpus = job.requested.gpus, .notes = job.notes};
  report.job.earlier_attempts.clear();
  Usage& used = report.used;
  add_samples(evidence, report);
  used.walltime_seconds = walltime_of(job, used.measured_since, now);

  const Accounts accounts = node_accounts(job, spans, evidence);
  double gpus = 0;
  for (const auto& account : accounts) gpus += account.allocation.gpus;
  if (gpus > 0 && !job.shares_gpus && job.earlier_sizes.empty() && job.has_ended())
    report.gpus.raise_to(gpus);
  report.held = held_by(report, spans);

  Sums sums = sums_to_make(evidence);
  add_nodes(accounts, spans, sums, report);
  add_totals(sums, spans, evidence, report);
  if (accounts.size() == 1 && report.nodes.size() == 1 && used.memory_peak().estimate &&
      report.nodes.front().memory_coverage > 0) {
    report.nodes.front().values[Metric::memory_peak] = used.memory_peak().estimate;
    report.nodes.front().values[Metric::memory_peak_upper] = used.memory_peak().upper;
  }
  add_gpus(accounts, spans, evidence, report);
  add_rates(spans, report);
  add_other_tools_peaks(report);
  add_notes_of_sources(accounts, report);
  if (report.custody == Custody::jobs_owner)
    report.notes.push_back("Some figures are from reports in " + job.user + "'s own folder, and " + job.user +
                           " could have changed them.");

  const auto is_missing = [](const NodeReport& node) {
    return node.status != NodeStatus::ok && node.status != NodeStatus::released;
  };
  used.incomplete = used.cpu().is_partial() || used.memory_peak().is_partial() ||
                    (used.measured_since && std::ranges::any_of(report.nodes, is_missing));
  return report;
}

}  // namespace jobperf
