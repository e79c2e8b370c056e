#include <fmt/core.h>

#include <cmath>

#include "analysis/rules/rule.hpp"
#include "model/need.hpp"

namespace jobperf::rules {

Outcome time_overrequested(const Case& job) {
  const Report& report = job.report;
  if (report.job.state != "COMPLETED") return std::nullopt;
  Figure used;
  Figure seconds;
  for (const Report* run : runs_of(report)) {
    used.raise_to(run->efficiency.walltime);
    seconds.raise_to(run->used.walltime_seconds);
  }
  if (used.value_or(100) >= job.limits.time_note_percent) return std::nullopt;
  const double enough = tidy_seconds(*seconds * job.limits.time_margin);
  if (enough >= *seconds / *used * 100 - 1) return std::nullopt;
  return Finding{Level::note,
                 fmt::format("{} took {:.0f} % of its time limit. With {} it would start sooner.",
                             report.kind == JobKind::array ? "The longest task" : "The job", std::ceil(*used),
                             format_duration(enough))};
}

}  // namespace jobperf::rules
