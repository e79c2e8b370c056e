#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"

// A command on this machine, described as a job of one node.
namespace jobperf::local {

Job started_job(const std::vector<std::string>& command, int pid, double start_time);

// Notes it if a program of that name hands work to processes that are not its descendants.
void note_launcher(Job& job, const std::string& program);

void mark_ended(Job& job, int wait_status, double end_time);

}  // namespace jobperf::local
