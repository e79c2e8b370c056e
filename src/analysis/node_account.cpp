#include "analysis/node_account.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/choice.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

auto rank_of_samples(const NodeAccount::Seen& seen) {
  const NodeEvidence& node = *seen.node;
  return std::tuple(node.sampled_coverage, node.sample_time, node.series != nullptr,
                    node.status == NodeStatus::ok, std::string_view(seen.source->origin));
}

void add_readings(const NodeAccount& account, NodeReport& report) {
  const NodeEvidence& best = *account.seen.front().node;
  // What a silent node said last is still its total, but no longer its present.
  const bool is_current = best.status == NodeStatus::ok && best.sample_time;
  const Reason of_node = best.reason.empty() ? Reason(read_once) : Reason(best.reason);
  const NodeSources* sources = best.series && best.series->sources ? &*best.series->sources : nullptr;
  const Series none;
  for (const auto& info : metric_table) {
    const Series& series = best.series ? best.series->series[info.metric] : none;
    const bool is_unmeasurable = sources != nullptr && !sources->absent[info.metric].empty();
    const Reason why_absent = is_unmeasurable ? Reason(sources->absent[info.metric]) : of_node;
    const auto figure = [&](std::optional<double> value) { return Figure(value, why_absent); };
    report.values[info.metric] =
        figure(is_current || info.kind != MetricKind::gauge ? series.latest() : std::nullopt);
    report.rates[info.metric] = figure(is_current ? series.rate() : std::nullopt);
    std::optional<double> mean;
    for (const auto& [source, node] : account.seen) {
      if (!mean && node->series) mean = node->series->series[info.metric].mean();
    }
    report.means[info.metric] = figure(mean);
  }
  report.saw_the_end = best.series && best.series->saw_the_end;
  for (const auto& [source, node] : account.seen) {
    report.memory_mark_bytes.raise_to(node->memory_mark_bytes);
    if (!node->series) continue;
    report.programs.update(node->series->programs);
    keep_the_later(node->series->activity, report.activity);
    if (report.processes_time) continue;
    report.processes = node->series->processes;
    report.processes_time = node->series->processes_time;
  }
}

}  // namespace

std::vector<NodeAccount> node_accounts(const Job& job, const RunSpans& spans,
                                       const std::vector<Evidence>& evidence) {
  std::vector<NodeAccount> accounts;
  if (!job.is_running() &&
      std::ranges::all_of(evidence, [](const Evidence& one) { return one.nodes.empty(); }))
    return accounts;
  std::map<std::string_view, std::vector<NodeAccount::Seen>> by_name;
  for (const auto& source : evidence) {
    for (const auto& node : source.nodes) by_name[node.allocation.name].push_back({&source, &node});
  }
  // A site's monitor may know the nodes by other names than the scheduler does.
  const std::vector<NodeAllocation> allocated = spans.nodes();
  const bool has_all = !by_name.empty() && by_name.size() >= allocated.size();
  accounts.reserve(std::max(allocated.size(), by_name.size()));
  for (const auto& allocation : allocated) {
    auto entry = by_name.extract(allocation.name);
    if (entry || !has_all) accounts.push_back({.allocation = allocation});
    if (entry) accounts.back().seen = std::move(entry.mapped());
  }
  for (auto& [name, seen] : by_name)
    accounts.push_back({.allocation = {std::string(name)}, .seen = std::move(seen)});
  for (auto& account : accounts) {
    std::ranges::sort(account.seen, std::greater(), rank_of_samples);
    NodeAllocation& allocation = account.allocation;
    for (const auto& [source, node] : account.seen) {
      if (!allocation.cores) allocation.cores = node->allocation.cores;
      if (!allocation.memory_bytes) allocation.memory_bytes = node->allocation.memory_bytes;
      allocation.gpus = std::max(allocation.gpus, node->allocation.gpus);
    }
    account.held_seconds = spans.held(allocation.name).seconds();
  }
  return accounts;
}

Totals choose_totals(const NodeAccount& account, const Job& job) {
  const Total by_limit{.upper = job.memory_limit_is_enforced ? account.allocation.memory_bytes : Figure(),
                       .upper_basis = {.limit = true}};
  Totals totals;
  std::vector<const Total*> claims;
  for (const auto& info : metric_table) {
    if (!has_total(info)) continue;
    claims.clear();
    for (const auto& [source, node] : account.seen) {
      if (const Total* claim = find_total(node->totals, info.metric)) claims.push_back(claim);
    }
    if (info.metric == Metric::memory_peak && by_limit.upper) claims.push_back(&by_limit);
    if (!claims.empty()) totals.emplace(info.metric, choose_total(claims, combine_of(info.metric)));
  }
  return totals;
}

Figure unless_empty_part(const Total& total, Metric metric, double nodes) {
  constexpr double idle_script_bytes = 32 * mib;
  constexpr double next_to_nothing = 0.05;
  const double least = metric == Metric::memory_peak ? idle_script_bytes * nodes : next_to_nothing;
  if (total.estimate && total.coverage < 1 && *total.estimate < least) return Absent{total.unseen};
  return total.estimate;
}

Figure mean_cores(const Figure& cpu_seconds, const Figure& walltime_seconds) {
  if (cpu_seconds && walltime_seconds.value_or(1) == 0) return Absent{"the job ran for less than a second"};
  return ratio(cpu_seconds, walltime_seconds);
}

NodeReport node_report(const NodeAccount& account, const Totals& totals, const RunSpans& spans,
                       const Figure& walltime_seconds) {
  if (account.seen.empty()) {
    static const NodeEvidence unsampled{.status = NodeStatus::unsampled, .reason = "it is not being sampled"};
    return node_report({.allocation = account.allocation, .seen = {{nullptr, &unsampled}}}, {}, spans,
                       walltime_seconds);
  }
  const NodeEvidence& best = *account.seen.front().node;
  NodeReport report{.allocation = account.allocation,
                    .status = best.status,
                    .reason = best.reason,
                    .method = best.method,
                    .sample_time = best.sample_time,
                    .gpus = {.absent = best.gpus.absent}};
  add_readings(account, report);
  const Span held = spans.held(account.allocation.name);
  Figure seconds = held.end < spans.whole().end ? Figure(held.seconds()) : walltime_seconds;
  for (const auto& [metric, total] : totals) {
    const Figure estimate = unless_empty_part(total, metric);
    if (estimate || !estimate.given_reason().empty()) report.values[metric] = estimate;
    if (metric == Metric::cpu) {
      report.cpu_coverage = total.coverage;
      if (total.until_time) seconds = std::max(1.0, *total.until_time - held.start);
    } else if (metric == Metric::memory_peak) {
      report.memory_coverage = total.coverage;
      report.values[Metric::memory_peak_upper] =
          total.upper || !total.upper.given_reason().empty() ? total.upper : Absent{"nothing bounds it"};
    }
  }
  report.cores_mean = mean_cores(report.values[Metric::cpu], seconds);
  return report;
}

}  // namespace jobperf
