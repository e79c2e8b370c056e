#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scheduler/submission.hpp"

// What `jobperf submit` hands to the scheduler in the place of the user's script.
namespace jobperf {

inline constexpr const char* wrapper_shell = "/bin/bash";

struct Wrapping {
  bool is_pbs = false;
  std::string executable;  // jobperf, as the nodes are to find it
  std::vector<std::string> batch_flags;
  std::string scheduler_folder;  // of its commands, which the job's PATH may lack
};

// Whether the scheduler is going to refuse the script. It then gets it as it is, and says why itself.
bool is_refused(std::string_view script, bool is_pbs);
// A clause on why wrapping it could break the job; else empty.
std::string why_not_wrapped(const Submission& line, std::string_view script);
// Whether it asks Slurm for its own path, as scripts do to find the files beside them.
bool asks_for_its_path(std::string_view script);

// A script with the same directives. On the node it puts the user's script in its own place, and runs that
// under `jobperf batch`, or alone if jobperf cannot start there.
std::string wrap_script(const Submission& line, std::string_view script, const Wrapping& wrapping);
// The same for a command that has no script.
std::vector<std::string> wrap_command(const std::vector<std::string>& command, const Wrapping& wrapping);

}  // namespace jobperf
