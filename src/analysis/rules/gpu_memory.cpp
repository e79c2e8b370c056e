#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/rules/rule.hpp"
#include "model/text.hpp"

namespace jobperf::rules {

Outcome gpu_memory(const Case& job) {
  constexpr double smallest_worth_dividing = 20 * gib;
  const Report& report = job.report;
  double fullest_percent = -1;
  const GpuReport* fullest = nullptr;
  for (const auto& node : report.nodes) {
    for (const auto& gpu : node.gpus.items) {
      const Figure used =
          percent(gpu.totals.memory_peak_bytes.estimate, gpu.latest.values[GpuMetric::memory_total]);
      if (!used || gpu.latest.is_shared) return std::nullopt;
      if (*used <= fullest_percent) continue;
      fullest_percent = *used;
      fullest = &gpu;
    }
  }
  if (fullest == nullptr || report.gpus.value_or(0) == 0) return std::nullopt;
  const double total = *fullest->latest.values[GpuMetric::memory_total];
  const auto seen = fmt::format("GPU memory has peaked at {} of {}{}.",
                                format_bytes(*fullest->totals.memory_peak_bytes.estimate),
                                format_bytes(total), job.so_far());
  if (fullest_percent > job.limits.gpu_memory_limit_percent) {
    return Finding{
        Level::note,
        seen + " Unless the program takes all there is on purpose, a larger problem will not fit."};
  }
  const bool is_judged = fullest->totals.memory_peak_bytes.is_whole() || job.is_measured_long_enough();
  // These also compute on what a program has from malloc, which their drivers count for no process.
  constexpr std::array coherent_models{"GH200", "GB200", "GB300", "MI300A", "AMD APU"};
  const auto is_it = [&](const char* model) { return contains(fullest->latest.model, model); };
  if (!is_judged || std::ranges::any_of(coherent_models, is_it) ||
      fullest_percent >= job.limits.gpu_memory_note_percent || total < smallest_worth_dividing ||
      job.has_found(Rule::idle_gpu))
    return std::nullopt;
  return Finding{Level::note, seen + " A smaller card or a MIG slice would hold it."};
}

}  // namespace jobperf::rules
