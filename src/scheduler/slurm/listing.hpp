#pragma once

#include "scheduler/scheduler.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf::slurm {

// From accounting, a job at a time as sacct prints them. Each attempt is a job of its own.
Answer list_accounted(const Client& client, const JobQuery& query, const JobVisitor& visit);

}  // namespace jobperf::slurm
