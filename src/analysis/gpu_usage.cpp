#include "analysis/gpu_usage.hpp"

#include <algorithm>

#include "analysis/memory_sweep.hpp"
#include "analysis/weighted.hpp"

namespace jobperf {
namespace {

GpuReport gpu_report(const GpuTimeline& gpu, const std::string& why_not_current) {
  GpuReport report{.latest = gpu.latest};
  GpuSample& latest = report.latest;
  if (!why_not_current.empty()) {
    latest.values = all_absent(why_not_current);
    latest.throttle_reasons = {.absent = why_not_current};
    latest.processes = {.absent = why_not_current};
  }
  const auto over_time = [&](GpuMetric metric, std::optional<double> value) {
    return Figure(gpu.series[metric].latest() ? value : std::nullopt, latest.values[metric].reason());
  };
  // What was counted, and the card's size, hold even when it no longer answers.
  for (const auto metric : {GpuMetric::energy, GpuMetric::card_energy, GpuMetric::memory_total}) {
    latest.values[metric] = over_time(metric, gpu.series[metric].latest());
  }
  // A part of the job's energy must not pass for all of it.
  if (gpu.latest.values[GpuMetric::card_energy] && !gpu.latest.values[GpuMetric::energy]) {
    latest.values[GpuMetric::energy] = gpu.latest.values[GpuMetric::energy];
  }
  report.utilization_mean_percent =
      over_time(GpuMetric::utilization, gpu.series[GpuMetric::utilization].mean());
  report.utilization_peak_percent =
      over_time(GpuMetric::utilization, gpu.series[GpuMetric::utilization].highest());
  report.memory_peak_bytes = over_time(GpuMetric::memory, gpu.series[GpuMetric::memory].highest());
  return report;
}

GpuUsage without_figures(const std::string& reason) {
  const Absent absent{reason};
  return {absent, absent, absent, absent, absent, absent};
}

std::string why_no_gpus(const Report& report) {
  const Job& job = report.job;
  if (job.requested.gpus.value_or(1) == 0 && !job.shares_gpus) return "the job has no GPUs";
  if (!job.has_started()) return report.used.walltime_seconds.reason();
  for (const auto& node : report.nodes) {
    if (!node.gpus.absent.empty()) return node.gpus.absent;
  }
  return report.used.measured_since ? "no GPU is visible to it" : "the scheduler's accounting recorded none";
}

// Slurm keeps each task's highest reading, and no average.
void add_accounted(const Job& job, GpuUsage& usage) {
  const Figure memory = sweep_memory(job.steps, [](const Step& step) { return step.gpu_memory_peak_bytes; });
  if (!memory) return;
  const Figure busy =
      sweep_memory(job.steps, [](const Step& step) { return step.gpu_utilization_peak_percent; });
  usage = without_figures("the scheduler's accounting keeps only peaks of utilisation and memory");
  usage.memory_peak_bytes = memory;
  const Figure each = ratio(busy, job.requested.gpus);
  usage.utilization_peak_percent = each ? Figure(std::min(*each, 100.0)) : each;
}

}  // namespace

Listing<GpuReport> gpu_reports(const NodeTimeline& node, const std::string& why_not_current) {
  Listing<GpuReport> reports{.absent = node.first_time ? node.gpu_problem : why_not_current};
  for (const auto& gpu : node.gpus) reports.items.push_back(gpu_report(gpu, why_not_current));
  return reports;
}

Figure gpu_memory_of(int pid, const NodeReport& node) {
  Figure bytes;
  for (const auto& gpu : node.gpus.items) {
    for (const auto& user : gpu.latest.processes.items) {
      if (user.pid == pid) bytes.add(user.memory_bytes);
    }
  }
  return bytes || !bytes.given_reason().empty() ? bytes : Absent{"it is on no GPU"};
}

bool was_never_used(const GpuReport& gpu) {
  constexpr double start_up_percent = 0.1;  // a framework touches each card as it starts
  return gpu.utilization_mean_percent.value_or(100) < start_up_percent;
}

GpuUsage gpu_usage(const Report& report) {
  GpuUsage usage;
  Weighted utilization;
  Weighted fullness;
  std::optional<Figure> unknown_energy;
  bool any = false;
  for (const auto& node : report.nodes) {
    for (const auto& gpu : node.gpus.items) {
      any = true;
      utilization.add(gpu.utilization_mean_percent, 1);
      usage.busy_mean.add(ratio(gpu.utilization_mean_percent, 100));
      fullness.add(gpu.memory_peak_bytes, gpu.latest.values[GpuMetric::memory_total]);
      usage.utilization_peak_percent.raise_to(gpu.utilization_peak_percent);
      usage.memory_peak_bytes.add(gpu.memory_peak_bytes);
      // A part must not pass for the whole.
      const Figure& joules = gpu.latest.values[GpuMetric::energy];
      if (!joules) unknown_energy = joules;
      usage.energy_joules.add(joules);
    }
  }
  usage.utilization_mean_percent = utilization.ratio(1);
  usage.memory_percent = fullness.ratio(100);
  if (unknown_energy) usage.energy_joules = *unknown_energy;
  if (any) return usage;
  usage = without_figures(why_no_gpus(report));
  add_accounted(report.job, usage);
  return usage;
}

GpuUsage total_gpu_usage(JobKind kind, const std::vector<const Report*>& parts) {
  GpuUsage total;
  Weighted busy;
  Weighted utilization;
  for (const Report* part : parts) {
    const GpuUsage& usage = part->used.gpus;
    const double gpu_seconds =
        std::max(1.0, part->job.requested.gpus.value_or(1)) * part->used.walltime_seconds.value_or(0);
    utilization.add(ratio(usage.utilization_mean_percent, 1, gpu_seconds), gpu_seconds);
    total.busy_mean.add(usage.busy_mean);
    busy.add(ratio(usage.busy_mean, 1, gpu_seconds), gpu_seconds);
    total.utilization_peak_percent.raise_to(usage.utilization_peak_percent);
    kind == JobKind::array ? total.memory_peak_bytes.raise_to(usage.memory_peak_bytes)
                           : total.memory_peak_bytes.add(usage.memory_peak_bytes);
    total.memory_percent.raise_to(usage.memory_percent);
    total.energy_joules.add(usage.energy_joules);
  }
  total.utilization_mean_percent = utilization.ratio(1);
  if (kind == JobKind::array) total.busy_mean = busy.ratio(1);
  return total;
}

}  // namespace jobperf
