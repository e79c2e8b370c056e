#include "analysis/summarised_usage.hpp"

#include <algorithm>

#include "analysis/accounted_usage.hpp"

namespace jobperf {
namespace {

constexpr const char* not_kept = "the jobstats summary does not keep it";

GpuReport gpu_report(const GpuSummary& gpu) {
  GpuReport report{.latest = {.values = all_absent(not_kept),
                              .throttle_reasons = {.absent = not_kept},
                              .processes = {.absent = not_kept}},
                   .label = gpu.label,
                   .utilization_mean_percent = gpu.utilization_mean_percent,
                   .utilization_peak_percent = Absent{not_kept},
                   .memory_peak_bytes = gpu.memory_peak_bytes};
  report.latest.values[GpuMetric::memory_total] = gpu.memory_total_bytes;
  return report;
}

NodeReport node_report(const NodeSummary& summary, const Figure& walltime_seconds) {
  NodeReport node{
      .allocation = summary.allocation,
      .status = NodeStatus::ok,
      .reason = not_kept,
      .sources = NodeSources{.method = "jobstats", .cpu = Source::accounting, .memory = Source::accounting},
      .cores_mean = mean_cores(summary.cpu_seconds, walltime_seconds)};
  for (const auto& info : metric_table)
    node.values[info.metric] = node.rates[info.metric] = node.means[info.metric] = Absent{not_kept};
  node.values[Metric::cpu] = summary.cpu_seconds;
  node.values[Metric::memory_peak] = summary.memory_peak_bytes;
  for (const auto& gpu : summary.gpus) node.gpus.items.push_back(gpu_report(gpu));
  return node;
}

}  // namespace

void add_site_summary(Report& report) {
  const auto& summaries = report.job.node_summaries;
  Usage& used = report.used;
  Figure cpu_seconds;
  Figure peaks;
  Figure busiest;
  for (const auto& summary : summaries) {
    report.nodes.push_back(node_report(summary, used.walltime_seconds));
    cpu_seconds.add(summary.cpu_seconds);
    peaks.add(summary.memory_peak_bytes);
    busiest.raise_to(summary.memory_peak_bytes);
  }
  used.cpu_seconds.raise_to(cpu_seconds);

  // Its memory leaves out page cache, which accounting may count, so it wins if it covers the whole job.
  const auto has_memory = [](const NodeSummary& summary) {
    return static_cast<bool>(summary.memory_peak_bytes);
  };
  const bool is_whole = static_cast<double>(summaries.size()) >= report.job.requested.nodes.value_or(1) &&
                        std::ranges::all_of(summaries, has_memory);
  report.notes.push_back(std::string("The figures for each node") +
                         (is_whole ? ", and the memory peak," : "") +
                         " are from the site's jobstats summary.");
  if (!is_whole) return;
  used.memory_peak_bytes = peaks;
  used.memory_peak_lower_bytes = busiest;
  used.memory_peak_upper_bytes.raise_to(peaks);
  report.job.accounting_counts_cache = false;
}

}  // namespace jobperf
