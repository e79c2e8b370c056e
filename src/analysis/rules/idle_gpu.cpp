#include <fmt/core.h>

#include <cmath>

#include "analysis/gpu_usage.hpp"
#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome idle_gpu(const Case& job) {
  const Report& report = job.report;
  if (!job.can_judge_gpus()) return std::nullopt;
  const auto warn = [](std::string message) { return Finding{Level::warning, std::move(message)}; };

  size_t all = 0;
  size_t idle = 0;
  for (const auto& node : report.nodes) {
    all += node.gpus.items.size();
    idle += static_cast<size_t>(std::ranges::count_if(node.gpus.items, was_never_used));
  }
  if (all > 0 ? idle == all : report.used.gpus.utilization_peak_percent.estimate.value_or(1) == 0) {
    const Total& busy = report.used.gpus.utilization_mean_percent;
    return warn(
        busy.is_partial()
            ? fmt::format("No GPU has been used in the {:.0f} % of the run that was measured. Check that the "
                          "program finds them.",
                          std::floor(busy.coverage * 100))
            : fmt::format("No GPU has been used{}. Check that the program finds them, or ask for none.",
                          job.so_far()));
  }
  if (idle > 0) {
    return warn(
        fmt::format("{} of the job's {} GPUs went unused{}. Let the program use them all, or ask for fewer.",
                    idle, all, job.so_far()));
  }
  const double seconds =
      long_idle_seconds(job, [](const Bucket& bucket) { return bucket.gpu_percent.value_or(1) < 0.5; });
  if (seconds == 0) return std::nullopt;
  return warn(fmt::format(
      "After a busy start, the GPUs stood idle for the last {}. Do what follows in a job without them.",
      format_duration(seconds)));
}

}  // namespace jobperf::rules
