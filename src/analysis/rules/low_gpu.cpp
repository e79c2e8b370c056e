#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome low_gpu(const Case& job) {
  const Report& report = job.report;
  const GpuUsage& gpus = report.used.gpus;
  // Accounting keeps only the highest reading, which the average cannot exceed.
  const double used =
      gpus.utilization_mean_percent.estimate.value_or(gpus.utilization_peak_percent.estimate.value_or(100));
  if (!job.can_judge_gpus() || job.has_found(Rule::idle_gpu) || used >= job.limits.gpu_note_percent)
    return std::nullopt;
  return Finding{
      used < job.limits.gpu_warning_percent ? Level::warning : Level::note,
      fmt::format("The GPUs have been busy {}{:.0f} % of the time{}. Feed them faster, or ask for fewer.",
                  gpus.utilization_mean_percent.estimate ? "" : "at most ", used, job.so_far())};
}

}  // namespace jobperf::rules
