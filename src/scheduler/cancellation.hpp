#pragma once

#include "scheduler/scheduler.hpp"

namespace jobperf {

// Ends that one running job or array task, as an administrator. Throws Error.
void cancel_job(const Job& job, const SchedulerOptions& options);

}  // namespace jobperf
