#pragma once

#include <optional>
#include <string>

#include "model/job.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf::slurm {

// Empty if the controller does not answer, or no longer has that partition.
std::optional<PartitionLimits> ask_partition_limits(Client& client, const std::string& partition);

}  // namespace jobperf::slurm
