#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/report.hpp"

// What follows from holding a batch script against the jobs that it is said to have started.
namespace jobperf {

// Adds what the scheduler may not have recorded: GPUs, and that it asked for whole nodes. The report must
// then be judged again.
void add_what_the_script_says(std::string_view script, Report& report);

// A warning if the script asks for something that none of the runs had; else empty. What the suggestion has
// already changed in it does not count.
std::string doubt_about_script(const std::vector<const Report*>& runs, const Suggestion& suggestion,
                               const std::string& path, std::string_view script, std::string_view edited);

}  // namespace jobperf
