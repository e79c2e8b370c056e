#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/site_report.hpp"

namespace jobperf::daemon {

using Counters = std::map<std::string, double, std::less<>>;  // by name

// What it takes, beside its report, to go on with a job after a restart.
struct Progress {
  bool was_announced = false;    // by its prolog
  bool has_certain_end = false;  // something was seen that lasts exactly as long as the job
  bool has_spanning_step = false;
  bool awaits_totals = false;  // it has worked since they were last read
  bool has_lost_totals = false;
  double last_seen_time = 0;
  std::uint64_t cgroup_inode = 0;
  Counters offsets;                              // to add to its cgroup's counters
  std::map<std::string, Counters> gpu_counters;  // each card's own, as last read
};

struct JobState {
  SiteReport report;
  Progress progress;
  std::optional<SiteReport> as_last_seen;  // while nothing shows that it is there
};

// Throws std::system_error.
void save_checkpoint(const std::string& path, const std::vector<const JobState*>& jobs);

struct Checkpoint {
  std::vector<JobState> jobs;
  bool is_of_this_boot = true;
};

// Of a damaged file, what is intact; the file is kept beside it. Throws Error for one of a later version.
Checkpoint load_checkpoint(const std::string& path);

}  // namespace jobperf::daemon
