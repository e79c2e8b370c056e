#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/check.hpp"
#include "model/job.hpp"
#include "model/job_query.hpp"
#include "model/sampler_options.hpp"
#include "os/process.hpp"

namespace jobperf {

struct SchedulerOptions {
  std::string engine = "auto";
  std::string cluster;  // empty for the default one
  double timeout_seconds = 20;
  int cancel_fd = -1;               // a question is abandoned when this becomes readable
  bool own_job_just_began = false;  // so accounting has nothing to tell of it at first
};

// The job that this process runs in.
struct EnclosingJob {
  std::string id;
  int script_pid = 0;  // the process whose end is the job's end, if it is on this machine
  std::string submit_host;
  bool is_array_task = false;
  JobScope scope;                     // enough to find its cgroup on this node
  std::string script_pid_variable;    // in which the scheduler gives the script its pid
  bool is_tracked_by_group = false;   // what leaves the script's process group leaves the job
  bool signals_script_alone = false;  // and kills the other processes as soon as the script has ended
};

// A command that runs samplers on some nodes, with their streams as its own.
struct SamplerLaunch {
  os::Command command;
  std::vector<std::string> nodes;
  std::optional<CallBack> call_back;  // if set, one sampler connects to us; the command is told where
};

struct SamplerPlan {
  std::vector<SamplerLaunch> launches;
  std::string obstacle;        // why no launch reaches the other nodes
  bool dies_with_job = false;  // when the job ends, samplers are killed before their last sample
  std::string caveat;          // a sentence on what the samplers may not see
};

// A program that a user runs inside a job, with this process's streams.
struct Session {
  std::string node;
  std::vector<std::string> program;
  bool has_terminal = false;
};

using JobVisitor = std::function<void(Job)>;

// How many of the ended jobs a scheduler can list.
enum class Remembered : std::uint8_t { none, some, all };

// What is needed to pick this cluster's ended jobs out of jobperfd's reports.
struct Census {
  std::string engine;
  std::string cluster;
  std::vector<std::string> unlisted_active_ids;  // raw, and of all users
};

// Failures are thrown as Error, in a sentence for the user.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  // Empty outside a job, or if `id` is given and names another. Where it is found, later questions go to its
  // cluster.
  virtual std::optional<EnclosingJob> enclosing_job(const std::string& id) = 0;
  virtual JobSet find(const std::string& id) = 0;
  // Says until when samplers saw a job run. A scheduler that forgets jobs as they end has no better end time.
  virtual void seen_running(const std::string& /*job_key*/, double /*time*/) {}

  // The user's jobs, oldest first and without their usage.
  virtual std::vector<Job> active_jobs() = 0;
  virtual std::vector<Job> recently_ended_jobs() = 0;

  // Visits jobs with their usage, as they arrive. It may visit some that the query does not match, and skips
  // an id that it does not know.
  virtual Remembered list_jobs(const JobQuery& query, const JobVisitor& visit) = 0;
  // Needed only where list_jobs cannot list every ended job.
  virtual Census census() = 0;

  // Asked once for each partition. Empty for another scheduler's job, and on failure.
  virtual std::optional<PartitionLimits> partition_limits(const Job& job) = 0;
  // The same, or what another jobperf of this user's was told a few minutes ago.
  virtual std::optional<PartitionLimits> recent_partition_limits(const Job& job) {
    return partition_limits(job);
  }
  // What the largest node of that partition keeps for its system. It costs a question more.
  virtual double reserved_node_memory_bytes(const Job& /*job*/) { return 0; }

  // Adds what takes more commands: the usage of steps that still run, whether steps' memory counts cache, and
  // whether the memory limit is enforced. Ended jobs cost one command in all.
  virtual void add_step_details(Job& job) = 0;

  virtual SamplerPlan plan_samplers(const Job& job, const std::vector<std::string>& nodes,
                                    const Sampling& sampling) = 0;

  virtual os::Command plan_session(const Job& job, const Session& session) = 0;

  // The path of sbatch or qsub.
  virtual std::string submit_program() = 0;
  // How long a job that is being ended has between SIGTERM and SIGKILL. This is PBS's default.
  virtual double kill_wait_seconds() { return 10; }

  virtual std::vector<Check> diagnose() = 0;
};

// Null if the engine is "auto" and this machine has no scheduler.
std::unique_ptr<Scheduler> detect_scheduler(const SchedulerOptions& options);
std::unique_ptr<Scheduler> require_scheduler(const SchedulerOptions& options);
// Makes this process, and all that it starts, the first to be killed when memory runs out.
void give_way_to_the_job();
[[noreturn]] void throw_no_scheduler();
[[noreturn]] void throw_not_yours(const Job& job);

}  // namespace jobperf
