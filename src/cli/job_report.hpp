#pragma once

#include <string>

#include "analysis/report.hpp"
#include "cli/arguments.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf::cli {

// One look at a job: what the scheduler says, samples if it runs, and its recording. Where the scheduler,
// which may be null, does not know it, the recording stands alone. Throws Error.
Report report_on(const std::string& id, const Arguments& arguments, Scheduler* scheduler,
                 size_t overview_points);

}  // namespace jobperf::cli
