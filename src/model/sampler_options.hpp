#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf {

enum class GpuUse : std::uint8_t {
  none,
  allocated,  // whole cards or MIG instances
  shared,     // cards that others may use too
};

struct GpuScope {
  GpuUse use = GpuUse::none;
  int count = 0;               // on this node; 0 if it is not known
  std::string index_variable;  // the scheduler's own list of them, for where the vendor's is not set
};

// How a probe recognises one job on a node. The scheduler fills it in; empty fields are not used.
struct JobScope {
  std::string step_cgroup_prefix;  // the job's cgroup is the one above the folder whose name starts so
  std::vector<std::string> job_cgroup_patterns;  // or its path fits one of these, with * and ?
  std::vector<std::string> lasting_steps;        // these run from the job's start to its end
  bool sampler_has_own_step = false;
  std::string supervisor_name;    // the daemon that starts and reaps each step's processes
  std::string supervisor_cgroup;  // its cgroup below each step, under v2
  std::string supervisor_title;   // how its command line starts when the step is this job's
  std::string step_variable;      // names a process's step where no cgroup does
  std::string script_step;        // of the processes that lack it
  std::string launcher_name;      // a daemon that starts the processes of every job
  std::string environment_entry;  // NAME=VALUE, for processes that have lost their parent
  int root_pid = 0;               // the job is this process's descendants
  GpuScope gpus;
  // If not, no process is left out for its name, which its owner can choose. Monitors then count too.
  bool trusts_names = true;
};

// A recorder inside a job is killed with it, so each sampler then stores its last sample itself.
struct LastSamplePlace {
  std::string path_start;  // the database, a slash and the start of a journal's name; or empty
  std::string job_key;
};

// What a collector wants of its samplers.
struct Sampling {
  double interval_seconds = 2;
  bool lists_processes = false;
  std::string detailed_node;  // whose NodeDetail is wanted from the start, or every_node
  LastSamplePlace last_sample;
};

// Where a sampler connects to, if its launcher passes no streams on.
struct CallBack {
  std::string host;
  std::string secret_variable;  // in the environment at both ends
  int port = 0;
  std::string nonce;
};

struct SamplerOptions {
  std::string node;
  Sampling sampling;
  JobScope scope;
  CallBack call_back;  // without a host, the sampler uses its own streams
};

// The internal command that runs a sampler.
constexpr std::string_view sampler_command = "sample";

// The internal command `enter NAME=VALUE PREFIX,... FOLDER PROGRAM...`. It runs the program with the
// variables that start so, taken from the job whose processes have that entry, and ends it with the job.
constexpr std::string_view enter_command_name = "enter";

// The process name of the script's parent under `jobperf batch`. A script's `pkill jobperf` must not hit it.
constexpr const char* batch_parent_name = "batch-parent";

// What starts a line "MARK NODE REASON", which a launcher prints where the sampler cannot run.
constexpr std::string_view sampler_failure_mark = "@jobperf-failed ";
constexpr std::string_view no_room_for_a_sampler =
    "the job is within a few MiB of its memory limit, so there is no room for a sampler";

// Arguments are KEY=VALUE, and the last of a key counts, so a launcher can append "node=NAME".
std::vector<std::string> to_arguments(const SamplerOptions& options);
std::vector<std::string> to_arguments(const CallBack& call_back);
SamplerOptions parse_sampler_arguments(const std::vector<std::string>& arguments);

}  // namespace jobperf
