#include <fmt/core.h>

#include "analysis/rules/rule.hpp"
#include "model/text.hpp"

namespace jobperf::rules {

Outcome phases(const Case& job) {
  constexpr double least_spare_cores = 1.5;
  auto working = job.report.phases;
  if (job.has_found(Rule::idle_tail) && !working.empty()) working.pop_back();
  if (working.size() < 2 || !job.is_measured_long_enough() || !job.report.job.requested.cores)
    return std::nullopt;
  const auto [fewest, most] = std::ranges::minmax_element(working, {}, &Phase::cores);
  const bool has_gpus = job.report.gpus.value_or(0) > 0;
  if (!has_gpus && most->cores - fewest->cores < least_spare_cores) return std::nullopt;

  std::vector<std::string> stretches;
  stretches.reserve(working.size());
  for (const auto& phase : working) {
    stretches.push_back(
        fmt::format("{} on {:.1f} cores{}", format_duration(phase.end_time - phase.start_time), phase.cores,
                    phase.gpu_percent ? fmt::format(" with GPUs at {:.0f} %", *phase.gpu_percent) : ""));
  }
  return Finding{
      Level::note,
      fmt::format(
          "The job has phases with different needs: {}. As separate jobs, each could ask for its own.",
          join(stretches, ", then "))};
}

}  // namespace jobperf::rules
