#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"

namespace jobperf::daemon {

using Counters = std::map<std::string, double, std::less<>>;  // by name

// What jobperfd needs, beside the report, to go on with a job after a restart. The names are stored.
struct Progress {
  bool was_announced = false;      // by its prolog
  bool has_certain_end = false;    // something was seen that lasts exactly as long as the job
  bool has_spanning_step = false;  // Slurm's batch or extern step, say
  bool awaits_totals = false;      // the totals have not been read since a process of the job last ran
  bool has_lost_totals = false;    // a cgroup went, or may have gone, before its last reading
  double last_seen_time = 0;
  std::uint64_t cgroup_inode = 0;
  std::map<std::string, Counters> gpu_counters;  // by UUID: the card's own counters, as last read
  double announced_time = 0;
  bool has_skipped_steps = false;  // some ran elsewhere, or here between two looks
  std::int64_t next_step = 0;      // the number after that of the latest step that was seen
};

using RecentEnds = std::map<std::string, double>;  // the times, by job id

struct JobState {
  DaemonReport report;
  Progress progress;
  std::unique_ptr<DaemonReport> as_last_seen;  // set while nothing shows that the job is there
};

// Throws std::system_error.
void save_checkpoint(const std::string& path, const std::string& boot_id,
                     const std::vector<const JobState*>& jobs, const RecentEnds& ends = {});

struct Checkpoint {
  std::vector<JobState> jobs;
  bool is_of_this_boot = true;
  RecentEnds ends;
};

// Returns the intact jobs of a damaged or unreadable file, and sets it aside. Throws Error for a file of a
// later version.
Checkpoint load_checkpoint(const std::string& path, const std::string& boot_id);

}  // namespace jobperf::daemon
