#include "analysis/summarised_usage.hpp"

#include <algorithm>

#include "analysis/accounted_usage.hpp"
#include "analysis/site_reports.hpp"

namespace jobperf {
namespace {

GpuReport summarised_gpu(const GpuSummary& gpu, const std::string& not_kept) {
  const auto kept = [&](const Figure& figure) { return figure == Figure() ? Absent{not_kept} : figure; };
  GpuReport report{.latest = {.uuid = gpu.uuid,
                              .model = gpu.model,
                              .is_mig = gpu.uuid.starts_with("MIG-"),
                              .is_shared = gpu.is_shared,
                              .values = all_absent(not_kept),
                              .throttle_reasons = {.absent = not_kept},
                              .processes = {.absent = not_kept}},
                   .label = gpu.label,
                   .utilization_mean_percent = gpu.utilization_mean_percent,
                   .utilization_peak_percent = kept(gpu.utilization_peak_percent),
                   .memory_peak_bytes = gpu.memory_peak_bytes};
  report.latest.values[GpuMetric::memory_total] = gpu.memory_total_bytes;
  report.latest.values[GpuMetric::energy] = kept(gpu.energy_joules);
  return report;
}

NodeReport summarised_node(const NodeSummary& summary, const Figure& walltime_seconds) {
  const std::string not_kept =
      summary.sources ? "it is not taken from jobperfd's report" : "the jobstats summary does not keep it";
  NodeReport node{.allocation = summary.allocation,
                  .status = NodeStatus::ok,
                  .reason = not_kept,
                  .sources = summary.sources.value_or(
                      NodeSources{"jobstats", MeasuredBy::accounting, MeasuredBy::accounting}),
                  .cores_mean = mean_cores(summary.cpu_seconds, walltime_seconds)};
  for (const auto& info : metric_table)
    node.values[info.metric] = node.rates[info.metric] = node.means[info.metric] = Absent{not_kept};
  node.values[Metric::cpu] = summary.cpu_seconds;
  node.values[Metric::memory_peak] = summary.memory_peak_bytes;
  if (summary.sources) {
    node.values[Metric::memory_peak_upper] = summary.memory_peak_upper_bytes;
    node.values[Metric::oom_kills] = summary.oom_kills;
  }
  for (const auto& gpu : summary.gpus) node.gpus.items.push_back(summarised_gpu(gpu, not_kept));
  return node;
}

// Absent unless every node of the job has it.
Figure whole_sum(const Report& report, Metric metric) {
  if (static_cast<double>(report.nodes.size()) < report.job.requested.nodes.value_or(1)) return {};
  double sum = 0;
  for (const auto& node : report.nodes) {
    if (!node.values[metric]) return {};
    sum += *node.values[metric];
  }
  return sum;
}

// Its memory leaves out page cache, which accounting may count.
void take_memory(double peaks, Report& report) {
  Usage& used = report.used;
  used.memory_source = least_exact(report.nodes, &NodeSources::memory);
  used.memory_peak_bytes = peaks;
  used.memory_peak_lower_bytes = 0;
  for (const auto& node : report.nodes)
    used.memory_peak_lower_bytes.raise_to(node.values[Metric::memory_peak]);
  const Figure upper = whole_sum(report, Metric::memory_peak_upper);
  if (upper && used.memory_source == MeasuredBy::cgroup) used.memory_peak_upper_bytes = upper;
  used.memory_peak_upper_bytes.raise_to(peaks);

  if (const Figure polled = peak_between_samples(report.job);
      polled && report.job.accounting_counts_cache == false) {
    used.memory_peak_bytes = used.memory_peak_lower_bytes = polled;
    used.memory_source = MeasuredBy::accounting;
  }
  report.job.accounting_counts_cache = false;
}

}  // namespace

void add_site_summary(Report& report) {
  Usage& used = report.used;
  Figure cpu_seconds;
  for (const auto& summary : report.job.node_summaries) {
    report.nodes.push_back(summarised_node(summary, used.walltime_seconds));
    cpu_seconds.add(summary.cpu_seconds);
    used.has_gaps = used.has_gaps || summary.has_gaps;
  }
  if (cpu_seconds.value_or(0) > used.cpu_seconds.value_or(0))
    used.cpu_source = least_exact(report.nodes, &NodeSources::cpu);
  used.cpu_seconds.raise_to(cpu_seconds);
  used.oom_kills.raise_to(whole_sum(report, Metric::oom_kills));

  const Figure peaks = whole_sum(report, Metric::memory_peak);
  if (peaks) take_memory(*peaks, report);
  const bool has_peak = peaks && used.memory_peak_bytes == peaks;
  report.notes.push_back(
      std::string("The figures for each node") + (has_peak ? ", and the memory peak," : "") + " are from " +
      (report.job.node_summaries.front().sources ? "jobperfd's reports." : "the site's jobstats summary."));
}

}  // namespace jobperf
