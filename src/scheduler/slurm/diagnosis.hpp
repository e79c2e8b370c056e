#pragma once

#include <vector>

#include "model/check.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf::slurm {

// What this cluster's configuration lets us measure.
std::vector<Check> diagnose_cluster(Client& client);

// Whether its accounted memory includes page cache; true if that cannot be found out.
bool accounting_counts_cache(Client& client);

// Why no sampler step can start with this release; empty if one can.
std::string sampler_step_obstacle(Client& client);

}  // namespace jobperf::slurm
