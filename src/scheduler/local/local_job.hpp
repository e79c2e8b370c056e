#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"

// A command on this machine, described as a job of one node.
namespace jobperf::local {

Job started_job(const std::vector<std::string>& command, int pid, double start_time);

void mark_ended(Job& job, int wait_status, double end_time);

}  // namespace jobperf::local
