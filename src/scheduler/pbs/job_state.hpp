#pragma once

#include "model/job.hpp"
#include "scheduler/pbs/attributes.hpp"

namespace jobperf::pbs {

// Sets the state in Slurm's words, its reason, and the exit status.
void read_state(const Attributes& attributes, Job& job);

// The cgroup hook reports this whenever the kernel had to reclaim at the limit, if only page cache.
bool hit_memory_limit(const Attributes& attributes);

}  // namespace jobperf::pbs
