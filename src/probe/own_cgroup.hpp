#pragma once

#include <optional>
#include <string>

#include "model/sampler_options.hpp"

// What a process inside a job can tell of the job's memory without a probe. `root` goes before /proc and
// /sys.
namespace jobperf::probe {

// How much more the job can take on this node before the kernel must kill something. Empty without a limit.
std::optional<double> memory_room_bytes(const JobScope& scope, const std::string& root = "");

// Whether the kernel has killed a process of our own step for lack of memory.
bool own_step_had_memory_kill(const JobScope& scope, const std::string& root = "");

}  // namespace jobperf::probe
