#include <fmt/core.h>

#include <cmath>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome time_overrequested(const Case& job) {
  const Report& report = job.report;
  if (report.job.state != "COMPLETED" || report.kind == JobKind::heterogeneous) return std::nullopt;
  Figure used;
  for (const Report* run : runs_of(report)) used.raise_to(run->efficiency.walltime);
  if (used.value_or(100) >= job.limits.time_note_percent) return std::nullopt;
  return awaiting_remedy(
      Level::note,
      fmt::format("{} took {:.0f} % of its time limit.",
                  report.kind == JobKind::array ? "The longest task" : "The job", std::ceil(*used)));
}

}  // namespace jobperf::rules
