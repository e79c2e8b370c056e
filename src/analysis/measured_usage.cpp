#include "analysis/measured_usage.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/accounted_usage.hpp"
#include "analysis/forgotten_steps.hpp"
#include "analysis/gpu_usage.hpp"
#include "analysis/memory_peak.hpp"

namespace jobperf {
namespace {

NodeReport node_report(const NodeAllocation& allocation, const NodeTimeline& node,
                       const std::string& why_not_ok) {
  NodeReport report{
      .allocation = allocation, .status = node.status, .reason = why_not_ok, .sources = node.sources};
  if (node.first_time) report.sample_time = node.latest_time;
  for (const auto& info : metric_table) {
    const Series& series = node.series[info.metric];
    std::string reason = why_not_ok;
    if (node.sources && !node.sources->absent[info.metric].empty())
      reason = node.sources->absent[info.metric];
    if (reason.empty()) reason = read_once;
    // What a silent node said last is still its total, but no longer its present.
    const bool is_current = node.status == NodeStatus::ok;
    const bool holds = is_current || info.kind != MetricKind::gauge;
    report.values[info.metric] = {holds ? series.latest() : std::nullopt, reason};
    report.means[info.metric] = {series.mean(), reason};
    report.rates[info.metric] = {is_current ? series.rate() : std::nullopt, reason};
  }
  report.saw_the_end = node.saw_the_end;
  report.processes = node.processes;
  report.processes_time = node.processes_time;
  report.gpus = gpu_reports(node, why_not_ok);
  return report;
}

std::vector<NodeReport> node_reports(const Job& job, const Timeline& timeline) {
  const NodeTimeline unsampled{.status = NodeStatus::unsampled, .reason = "it is not being sampled"};
  std::vector<NodeReport> nodes;
  std::set<std::string_view> allocated;
  for (const auto& allocation : job.nodes) {
    const auto node = timeline.nodes().find(allocation.name);
    const NodeTimeline& own = node == timeline.nodes().end() ? unsampled : node->second;
    const bool is_paused = job.state == "SUSPENDED" && own.status == NodeStatus::silent;  // with its sampler
    nodes.push_back(node_report(allocation, own, is_paused ? "the job is suspended" : own.reason));
    allocated.insert(allocation.name);
  }
  for (const auto& [name, node] : timeline.nodes()) {
    if (allocated.contains(name)) continue;
    NodeTimeline released = node;
    released.status = NodeStatus::released;
    released.reason = "it is no longer part of the job";
    nodes.push_back(
        node_report({name, Absent{released.reason}, Absent{released.reason}}, released, released.reason));
  }
  return nodes;
}

// The totals of a node that is no longer heard reach only as far as its last sample.
Figure seconds_covered(const NodeReport& node, const Report& report) {
  const Figure& walltime = report.used.walltime_seconds;
  if (node.status == NodeStatus::ok || !node.sample_time || !walltime) return walltime;
  return std::clamp(*node.sample_time - report.job.start_time.value_or(0), std::min(1.0, *walltime),
                    *walltime);
}

Figure sum_of(const std::vector<NodeReport>& nodes, PerMetric<Figure> NodeReport::* figures, Metric metric) {
  Figure sum;
  for (const auto& node : nodes) sum.add((node.*figures)[metric]);
  return sum;
}

// Slurm may join the whole seconds of one reading with the fraction of another, and come out a second too
// high.
bool is_rounding_error(double excess_seconds, const Timeline& timeline, const Report& report) {
  const auto missed_nothing = [](const auto& entry) {
    const NodeTimeline& node = entry.second;
    return node.sources && node.sources->cpu == MeasuredBy::cgroup &&
           (node.saw_the_end || node.series[Metric::cpu].rate() < 0.1);
  };
  return std::abs(excess_seconds - 1) < 0.15 && !report.used.incomplete &&
         std::ranges::all_of(timeline.nodes(), missed_nothing);
}

}  // namespace

void add_measurements(const Timeline& timeline, Report& report) {
  auto& nodes = report.nodes;
  nodes = node_reports(report.job, timeline);
  discount_forgotten_cache(timeline, nodes);
  const NodePeaks peaks = add_up_peaks(timeline, nodes);
  add_forgotten_steps(timeline, report);
  Usage& used = report.used;
  for (auto& node : nodes)
    node.cores_mean = mean_cores(node.values[Metric::cpu], seconds_covered(node, report));
  if (!timeline.first_time()) return;

  report.profile = timeline.profile();
  used.measured_since = timeline.first_time();
  used.incomplete = std::ranges::any_of(nodes, [](const NodeReport& node) {
    return node.status != NodeStatus::ok && node.status != NodeStatus::released;
  });
  const auto total = [&](Metric metric) { return sum_of(nodes, &NodeReport::values, metric); };

  // Processes can end between two scans; accounting has counted them once their step is over.
  const Figure measured_cpu = total(Metric::cpu);
  used.cpu_seconds = measured_cpu;
  const Figure accounted_cpu = accounted_cpu_seconds(report.job);
  if (!is_rounding_error(accounted_cpu.value_or(0) - measured_cpu.value_or(0), timeline, report))
    used.cpu_seconds.raise_to(accounted_cpu);
  const bool accounting_wins = used.cpu_seconds.value_or(0) > (measured_cpu.value_or(0) * 1.05) + 0.1;
  used.cpu_source = accounting_wins ? MeasuredBy::accounting : least_exact(nodes, &NodeSources::cpu);

  used.read_bytes.raise_to(total(Metric::read));
  used.written_bytes.raise_to(total(Metric::written));
  used.oom_kills = total(Metric::oom_kills);
  if (used.oom_kills) {  // under cgroup v1 the count goes away with its step
    used.oom_kills.raise_to(
        static_cast<double>(std::ranges::count(report.job.steps, "OUT_OF_MEMORY", &Step::state)));
  }
  if (report.job.is_running()) {
    used.cores_now = sum_of(nodes, &NodeReport::rates, Metric::cpu);
    used.memory_bytes = total(Metric::memory);
  }
  used.memory_source = least_exact(nodes, &NodeSources::memory);
  estimate_memory_peak(timeline, peaks, report);
}

}  // namespace jobperf
