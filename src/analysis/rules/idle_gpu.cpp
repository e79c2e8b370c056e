#include <fmt/core.h>

#include <cmath>

#include "analysis/gpu_usage.hpp"
#include "analysis/rules/rule.hpp"
#include "model/text.hpp"

namespace jobperf::rules {
namespace {

// The page's tables have the number, and the terminal's the start of the UUID.
std::string name_of_card(const GpuReport& gpu) {
  const std::string label = gpu_label(gpu);
  const std::string uuid = gpu.latest.uuid.substr(0, telling_uuid_length);
  return uuid.empty() || uuid == label ? label : label + " (" + uuid + ")";
}

}  // namespace

Outcome idle_gpu(const Case& job) {
  const Report& report = job.report;
  if (!job.can_judge_gpus()) return std::nullopt;
  const auto warn = [](std::string message) { return Finding{Level::warning, std::move(message)}; };

  size_t all = 0;
  size_t idle = 0;
  std::vector<std::string> names;
  for (const auto& node : report.nodes) {
    all += node.gpus.items.size();
    for (const auto& gpu : node.gpus.items) {
      constexpr size_t most_named = 4;
      if (was_never_used(gpu) && ++idle <= most_named)
        names.push_back(name_of_card(gpu) + " on " + node.allocation.name);
    }
  }
  const std::string which =
      names.empty() ? "" : " Idle: " + join(names, ", ") + (idle > names.size() ? " and others." : ".");
  if (all > 0 ? idle == all : report.used.gpus.utilization_peak_percent.estimate.value_or(1) == 0) {
    const Total& busy = report.used.gpus.utilization_mean_percent;
    return warn(
        busy.is_partial()
            ? fmt::format("No GPU has been used in the {:.0f} % of the run that was measured. Check that the "
                          "program finds them.",
                          std::floor(busy.coverage * 100))
            : fmt::format("No GPU has been used{}. Check that the program finds them, or ask for none.",
                          job.so_far()) +
                  which);
  }
  if (idle > 0) {
    return warn(
        fmt::format("{} of the job's {} GPUs went unused{}. Let the program use them all, or ask for fewer.",
                    idle, all, job.so_far()) +
        which);
  }
  const double seconds =
      long_idle_seconds(job, [](const Bucket& bucket) { return bucket.gpu_percent.value_or(1) < 0.5; });
  if (seconds == 0) return std::nullopt;
  return warn(fmt::format(
      "After a busy start, the GPUs stood idle for the last {}. Do what follows in a job without them.",
      format_duration(seconds)));
}

}  // namespace jobperf::rules
