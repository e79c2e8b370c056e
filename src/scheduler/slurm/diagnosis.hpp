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
std::optional<double> accounting_poll_seconds(std::string_view frequency);

// Why no sampler step can start with this release; empty if one can.
std::string sampler_step_obstacle(Client& client);

bool accounting_counts_cache(Client& client);

bool is_ours(const Job& job);
// Under PrivateData=jobs, the controller denies knowing other users' jobs, which accounting may still show.
bool controller_may_hide(Client& client, const Job& job);
inline constexpr std::string_view hidden_job_note =
    "This is from accounting alone: the controller does not show other users' jobs (PrivateData).";

}  // namespace jobperf::slurm
