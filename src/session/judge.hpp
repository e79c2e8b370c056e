#pragma once

#include <string_view>
#include <vector>

#include "analysis/report.hpp"
#include "model/diff.hpp"
#include "model/thresholds.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf {

// Adds findings, verdicts and suggestions to a report and its parts. The scheduler, which may be null, is
// asked for the partition's limits only where they could change any of those, and they may be a few minutes
// old. With `needs_limits` it is always asked, and afresh.
void judge(Report& report, const Thresholds& thresholds, Scheduler* scheduler, bool needs_limits = false);

// Puts the suggestion into the scheduler's words, and returns the change to the script. Throws Error.
Diff add_directives(const std::vector<const Report*>& runs, Suggestion& suggestion,
                    std::string_view script = "");

}  // namespace jobperf
