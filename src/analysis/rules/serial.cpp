#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome serial(const Case& job) {
  const Report& report = job.report;
  const double runs = report.kind == JobKind::array ? report.job.task_count : 1;
  const double cores = cores_asked_for(report).value_or(0) / runs;
  const double mean = report.used.cores_mean.value_or(0);
  const bool is_about_one = mean >= 0.75 && mean <= 1.1 && sustained_cores(report).value_or(1) < 1.5;
  if (cores < 2 || !is_about_one || !job.knows_cpu_use() || report.gpus.value_or(0) > 0 ||
      report.job.shares_gpus || may_hold_uncounted_gpus(report) || job.has_found(Rule::pinned) ||
      job.has_found(Rule::io_bound) || job.has_found(Rule::memory_thrash) ||
      report.job.exceeded_limit == "ncpus")
    return std::nullopt;
  return awaiting_remedy(
      Level::warning,
      fmt::format("About one core of {:.0f} has been busy{}: the program seems not to run in parallel.",
                  cores, job.so_far()));
}

}  // namespace jobperf::rules
