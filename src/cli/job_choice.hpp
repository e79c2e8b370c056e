#pragma once

#include <optional>
#include <string>

#include "cli/arguments.hpp"
#include "cli/output.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf::cli {

// The job that was named, else the one that we run in, else the user's only running one.
// Failing those it shows the user's recent jobs, and returns nothing.
std::optional<std::string> choose_job(const Arguments& arguments, Scheduler& scheduler, Output& output);

}  // namespace jobperf::cli
