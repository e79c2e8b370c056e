#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "daemon/system.hpp"
#include "probe/procfs.hpp"
#include "scheduler/node_agent.hpp"

namespace jobperf::daemon {

// A step's daemon, or a process that a scheduler's daemon has started.
struct Sighting {
  const NodeAgent* agent = nullptr;
  StepOrigin step;
  LocalJob job;  // as far as the process tells
  int pid = 0;
  bool is_daemon = false;
  double start_time = 0;
  int reaper = 0;  // its parent, if that is this step's own daemon
  // Under cgroup v1, a placeholder's daemon keeps the job's CPU counter only by way of its child. From
  // Slurm 25.05 it has none.
  bool keeps_cgroup = true;
};

// Finds the jobs on this node from its processes. Each is examined once, so a look costs little more than
// listing /proc.
class JobFinder {
 public:
  explicit JobFinder(const System& system) : system_(&system), procfs_(system.root) {}

  // Returns the processes that are new since the last look, each daemon before its children.
  std::vector<Sighting> look();
  // Whether the last look found that process.
  bool lists(int pid) const { return known_.contains(pid); }
  // Finds a user's process in the job's cgroup that no daemon started, such as one that came by ssh.
  std::optional<int> attached_process(const JobScope& scope);

 private:
  struct Known {
    std::uint64_t inode = 0;  // tells it from an earlier process with its pid
    std::uint64_t look = 0;
    bool is_settled = false;    // no later look can tell more about it
    bool was_examined = false;  // in this look
    const NodeAgent* daemon_of = nullptr;
    std::optional<bool> belongs_to_root;
  };

  void list_processes();
  const Known* examined(int pid);
  bool examine(int pid, Known& known);
  bool examine_daemon(const probe::ProcessStat& process, const NodeAgent& agent);
  void examine_child(const probe::ProcessStat& process, const NodeAgent& agent);

  const System* system_;
  probe::Procfs procfs_;
  std::unordered_map<int, Known> known_;
  std::uint64_t looks_ = 0;
  std::vector<Sighting> sightings_;
};

}  // namespace jobperf::daemon
