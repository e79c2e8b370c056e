#pragma once

#include <optional>
#include <string>

#include "model/job.hpp"
#include "scheduler/pbs/client.hpp"

namespace jobperf::pbs {

// A queue's limits, else its server's. Empty if the server does not answer, or no longer has that queue.
std::optional<PartitionLimits> ask_partition_limits(const Client& client, const std::string& queue);

}  // namespace jobperf::pbs
