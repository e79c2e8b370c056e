#include <fmt/core.h>

#include "analysis/rules/rule.hpp"
#include "model/text.hpp"

namespace jobperf::rules {

Outcome timeout(const Case& job) {
  auto runs = runs_of(job.report);
  std::erase_if(runs, [](const Report* run) { return run->job.state != "TIMEOUT"; });
  if (runs.empty()) return std::nullopt;
  const Figure& limit = runs.front()->job.requested.walltime_seconds;
  return Finding{
      "timeout", Severity::warning,
      fmt::format("{} ran into the time limit{}. Ask for twice as long, or restart from a checkpoint.",
                  job.report.parts.empty() ? "The job" : counted(static_cast<double>(runs.size()), "part"),
                  limit ? " of " + format_duration(*limit) : "")};
}

}  // namespace jobperf::rules
