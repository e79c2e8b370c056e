#include <fmt/core.h>

#include "analysis/gpu_usage.hpp"
#include "analysis/rules/rule.hpp"

namespace jobperf::rules {
namespace {

// A busy card lifts the average above one that does next to nothing.
Outcome lagging_gpu(const Case& job) {
  std::string name;
  double lowest = job.limits.gpu_warning_percent;
  double highest = 0;
  for (const auto& node : job.report.nodes) {
    for (const auto& gpu : node.gpus.items) {
      const Figure& busy = gpu.totals.utilization_mean_percent.estimate;
      highest = std::max(highest, busy.value_or(0));
      if (!busy || *busy >= lowest) continue;
      lowest = *busy;
      name = gpu_label(gpu) + " on " + node.allocation.name;
    }
  }
  if (name.empty()) return std::nullopt;
  return Finding{
      Level::warning,
      fmt::format("{} has been busy {:.0f} % of the time{}, and another {:.0f} %. Share the work out "
                  "evenly, or ask for fewer GPUs.",
                  name, lowest, job.so_far(), highest)};
}

}  // namespace

Outcome low_gpu(const Case& job) {
  const Report& report = job.report;
  const GpuUsage& gpus = report.used.gpus;
  // Accounting keeps only the highest reading, which the average cannot exceed.
  const double used =
      gpus.utilization_mean_percent.estimate.value_or(gpus.utilization_peak_percent.estimate.value_or(100));
  if (!job.can_judge_gpus() || job.has_found(Rule::idle_gpu)) return std::nullopt;
  if (used >= job.limits.gpu_note_percent) return lagging_gpu(job);
  return Finding{
      used < job.limits.gpu_warning_percent ? Level::warning : Level::note,
      fmt::format("The GPUs have been busy {}{:.0f} % of the time{}. Feed them faster, or ask for fewer.",
                  gpus.utilization_mean_percent.estimate ? "" : "at most ", used, job.so_far())};
}

}  // namespace jobperf::rules
