#pragma once

#include "scheduler/scheduler.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf::slurm {

// Visits the jobs in accounting while sacct still prints. Each attempt is a job of its own, resized or not.
Answer list_accounted(Client& client, const JobQuery& query, const JobVisitor& visit);

}  // namespace jobperf::slurm
