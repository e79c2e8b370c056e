#pragma once

#include <vector>

#include "model/check.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf::slurm {

// What this cluster's configuration lets us measure.
std::vector<Check> diagnose_cluster(Client& client);

// Whether the kernel holds a job with that request to its memory.
bool enforces_memory_limit(const Config& config, const Resources& requested);

// Sets whether the job's accounted memory includes page cache, which is assumed if the controller does not
// answer, how often that is polled, and whether its memory limit is enforced.
void read_memory_settings(Client& client, Job& job);
std::optional<double> accounting_poll_seconds(Client& client);

// Why no sampler step can start with this release; empty if one can.
std::string sampler_step_obstacle(Client& client);

bool accounting_counts_cache(Client& client);

}  // namespace jobperf::slurm
