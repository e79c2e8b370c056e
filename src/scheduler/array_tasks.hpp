#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace jobperf {

using TaskIndices = std::set<std::int64_t>;

// Of one task of an array, or of a range of them that has not started.
TaskIndices task_indices(const Job& job);

// What submits just those tasks, an option for each submission: Slurm takes a list, and PBS only one range.
std::vector<std::string> array_options(const Job& job, const TaskIndices& indices);

// The command that submits SCRIPT with one of those options, and with these directives in place of its own.
std::string submit_line(const Job& job, const std::string& array_option,
                        const std::vector<std::string>& directives);

}  // namespace jobperf
