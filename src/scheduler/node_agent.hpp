#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/local_job.hpp"
#include "model/sampler_options.hpp"

namespace jobperf {

// A process's environment, whose values a user may have chosen.
class Variables {
 public:
  // NAME=VALUE, each ended by a NUL.
  explicit Variables(std::string entries) : entries_(std::move(entries)) {}

  // Empty if it is not set.
  std::string_view text(std::string_view name) const;
  // The same, and empty too unless it is short and has only letters, digits and harmless marks.
  std::string word(std::string_view name, size_t longest = 64) const;
  std::optional<std::int64_t> integer(std::string_view name) const;

 private:
  std::string entries_;
};

// The job and step of a process, as its environment or the title of its parent daemon tells them.
struct StepOrigin {
  std::string job_id;
  bool spans_job = false;              // the job has ended once this step and all others have
  bool is_placeholder = false;         // its first process only waits
  std::optional<std::int64_t> number;  // where the job's steps are numbered in the order of their starts
};

// A scheduler as it shows itself on a compute node. Nothing here runs a command.
class NodeAgent {
 public:
  NodeAgent() = default;
  NodeAgent(const NodeAgent&) = delete;
  NodeAgent& operator=(const NodeAgent&) = delete;
  virtual ~NodeAgent() = default;

  virtual std::string_view engine() const = 0;
  // The name of the scheduler's root process whose children are the jobs' first processes.
  virtual std::string_view daemon_name() const = 0;
  // Whether that process's title, which no user can forge, names the job. If not, its child's environment
  // does.
  virtual bool has_daemon_per_step() const = 0;
  virtual std::optional<StepOrigin> step_of(std::string_view daemon_title, const Variables& child) const = 0;

  // Empty unless the environment is that of one of this scheduler's hooks.
  virtual std::optional<LocalJob> job_of_hook(const Variables& hook) const = 0;
  // Describes the job, but for its id and user.
  virtual LocalJob job_of_process(const Variables& process) const = 0;

  // From the cgroups of a process of the job, where their paths name it.
  virtual std::optional<std::int64_t> owner_in(std::string_view /*cgroups*/) const { return std::nullopt; }

  virtual JobScope scope(const std::string& job_id) const = 0;
  // A file that exists for as long as the job holds the node; empty if there is none.
  virtual std::string witness_file(const std::string& job_id) const = 0;
};

const NodeAgent& slurm_agent();
const NodeAgent& pbs_agent();
std::array<const NodeAgent*, 2> node_agents();
// Null for an engine that there is not.
const NodeAgent* node_agent(std::string_view engine);

// Sets both its list and its count.
void assign_gpus(const std::string& list, LocalJob& job);

}  // namespace jobperf
