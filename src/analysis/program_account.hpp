#pragma once

#include "analysis/report.hpp"

namespace jobperf {

// Merges the nodes' programs, and divides the job's CPU time into user and system time as they did.
void add_programs(Report& report);

// Explains the latest look at the nodes of these runs, which belong together.
std::shared_ptr<const Why> why_of(const std::vector<const Report*>& runs);

}  // namespace jobperf
