#pragma once

#include <vector>

#include "model/check.hpp"
#include "scheduler/pbs/client.hpp"

namespace jobperf::pbs {

// What this server's configuration lets us measure.
std::vector<Check> diagnose_server(const Client& client);

}  // namespace jobperf::pbs
