#pragma once

#include <set>
#include <string>
#include <string_view>

#include "model/job.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf::slurm {

// Asks what the job's steps hold now. The nodes' daemons answer, so it takes none of the job's memory.
Arguments present_memory_question(const Job& job);

// By that answer, the nodes where the job is so close to its memory limit that a new step could get it
// killed.
std::set<std::string> full_nodes(const Job& job, std::string_view sstat_text, bool counts_cache);

}  // namespace jobperf::slurm
