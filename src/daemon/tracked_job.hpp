#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "config/config.hpp"
#include "daemon/checkpoint.hpp"
#include "daemon/exit_watch.hpp"
#include "daemon/gpu_tally.hpp"
#include "daemon/host_tally.hpp"
#include "daemon/job_finder.hpp"

namespace jobperf::daemon {

// One job's stay on this node: whether it is still there, and when to read it.
class TrackedJob {
 public:
  TrackedJob(JobState state, const NodeAgent& agent, const config::Service& settings);
  TrackedJob(const TrackedJob&) = delete;
  TrackedJob& operator=(const TrackedJob&) = delete;
  ~TrackedJob() = default;

  const JobState& state() const { return state_; }
  const SiteReport& report() const { return state_.report; }
  const GpuTally* gpus() const { return gpus_ ? &*gpus_ : nullptr; }
  bool has_processes() const { return !starters_.empty() || !daemons_.empty(); }
  bool is_seen() const { return !state_.as_last_seen; }
  // One that had a prolog may only be between two steps.
  bool may_be_there() const {
    return is_seen() || (state_.progress.was_announced && !state_.progress.has_certain_end);
  }
  // It has left, and that job has since been given a GPU that it had to itself.
  bool is_displaced_by(const SiteReport& other) const;
  double last_scan_time() const { return last_scan_time_; }

  // A prolog's word overrides that of the job's processes.
  void announce(const LocalJob& job);
  void add(const Sighting& sighting, const ExitWatch& exits);
  bool lacks_gpu_tally() const { return !gpus_ && report().job.gpu_count > 0; }
  void watch_gpus(const std::shared_ptr<probe::GpuFleet>& fleet);
  // Reads the totals at once if any of them was its own.
  void processes_ended(const std::vector<int>& pids);
  // After each look for processes.
  void check_presence(JobFinder& finder, const ExitWatch& exits);

  void scan_processes();
  void sample();

  SiteReport close(double end_time, const char* ending);
  // As it was when it was last seen.
  SiteReport close_unannounced();
  // It has been gone for too long to wait for its epilog.
  bool is_overdue() const;

 private:
  struct Starter {
    os::Fd exit_notice;
    bool works = false;
    int reaper = 0;
  };

  void add_starter(int pid, Starter starter, const ExitWatch& exits);
  bool end_starters(const std::vector<int>& pids);
  double seconds_since_sample(double time) const;
  void read_gpus(GpuTally::Reading purpose, double seconds = 0);

  JobState state_;
  const config::Service* settings_;
  std::string witness_;
  HostTally host_;
  std::optional<GpuTally> gpus_;
  std::map<int, Starter> starters_;  // the processes that the scheduler started, by pid
  std::set<int> daemons_;
  double last_scan_time_ = 0;
  double sampled_cpu_seconds_;  // at the report's end_time
};

}  // namespace jobperf::daemon
