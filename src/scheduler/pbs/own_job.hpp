#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "scheduler/pbs/fields.hpp"

// What a process inside a job can learn of it without the server.
namespace jobperf::pbs {

// Empty outside a job.
std::optional<JobId> own_job_id();

// Its hosts as pbs_tmrsh knows them, each once.
std::vector<std::string> own_hosts();

// Which of the job's nodes this is; empty if that cannot be told.
std::string own_node(const Job& job);

// The shell that runs the job's script, if this process descends from it; else 0.
int own_script_pid();

// Running, with its nodes and without its request, for which `why_not` is the reason. Empty once it has
// ended.
std::optional<Job> own_job(const std::string& why_not, double now);

}  // namespace jobperf::pbs
