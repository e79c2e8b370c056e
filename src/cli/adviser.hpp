#pragma once

#include "analysis/report.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf::cli {

// Adds findings and suggestions to a report and its parts. The scheduler, which may be null, is asked for the
// site's rules only where they could change either.
void add_advice(Report& report, Scheduler* scheduler);

// For the report and its parts, whatever they say.
void add_partition_limits(Report& report, Scheduler* scheduler);

}  // namespace jobperf::cli
