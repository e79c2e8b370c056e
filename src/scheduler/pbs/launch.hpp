#pragma once

#include <string>
#include <vector>

#include "scheduler/pbs/client.hpp"

// Starting a program inside a job, on one of its nodes.
namespace jobperf::pbs {

JobScope scope_on(const Job& job, const NodeAllocation& node);

SamplerPlan plan_launches(const Client& client, const Job& job, const std::vector<std::string>& nodes,
                          const Sampling& sampling);

os::Command session_command(const Client& client, const Job& job, const Session& session);

}  // namespace jobperf::pbs
