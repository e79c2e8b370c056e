#pragma once

#include "model/need.hpp"
#include "scheduler/batch_script.hpp"

namespace jobperf::slurm {

// Leaves the lines to the caller.
Directives rewrite_directives(const Job& job, const Need& need, BatchScript& script);

}  // namespace jobperf::slurm
