#pragma once

#include "scheduler/scheduler.hpp"

namespace jobperf {

// Ends that one running job or array task, as an administrator. Throws Error unless it is then ending.
void cancel_job(const Job& job, Scheduler& scheduler);

}  // namespace jobperf
