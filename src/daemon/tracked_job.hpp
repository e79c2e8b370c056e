#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/config.hpp"
#include "daemon/checkpoint.hpp"
#include "daemon/exit_watch.hpp"
#include "daemon/gpu_meter.hpp"
#include "daemon/host_meter.hpp"
#include "daemon/job_finder.hpp"
#include "daemon/system.hpp"
#include "probe/gpu/gpu_probe.hpp"

namespace jobperf::daemon {

// For so long after a process has ended, /proc is searched every tenth of a second if a job has no step left.
inline constexpr double close_watch_seconds = 1;

// One job on this node: whether it is still there, and when to read it.
class TrackedJob {
 public:
  TrackedJob(JobState state, const NodeAgent& agent, const config::Service& settings, const System& system);
  TrackedJob(const TrackedJob&) = delete;
  TrackedJob& operator=(const TrackedJob&) = delete;
  ~TrackedJob() = default;

  const JobState& state() const { return state_; }
  const DaemonReport& report() const { return state_.report; }
  const HostMeter& host() const { return host_; }
  const GpuMeter& gpus() const { return gpus_; }
  bool has_processes() const { return !processes_.empty(); }
  // Whether one of them keeps the cgroup, so that even a step that is never seen is counted.
  bool has_steps() const;
  bool awaits_a_step() const { return !is_seen() || (has_processes() && !has_steps()); }
  // Just after a restart it has no processes, since they have not been looked for.
  bool has_left() const { return was_looked_for_ ? !has_processes() : !is_seen(); }
  bool is_seen() const { return !state_.as_last_seen; }
  // A job that had a prolog and shows no process may only be between two steps.
  bool may_be_there() const {
    return is_seen() || (state_.progress.was_announced && !state_.progress.has_certain_end);
  }
  // Whether this job has left, and the other has since been given a GPU that this one had to itself.
  bool is_displaced_by(const DaemonReport& other) const;
  // Whether the hooks have given both jobs one card, and both are here.
  bool shares_a_gpu_with(const TrackedJob& other) const;
  double last_scan_time() const { return last_scan_time_; }

  // What a prolog says overrides what the job's processes say.
  void announce(const LocalJob& job, double time);
  void name_user(std::string name) { state_.report.job.user = std::move(name); }
  void add(const Sighting& sighting, const ExitWatch& exits);
  bool lacks_gpu_probe() const { return !gpu_probe_ && report().job.gpu_count > 0; }
  void watch_gpus(const std::shared_ptr<probe::GpuFleet>& fleet);
  void mark_gpus_as_shared();
  // Reads the totals at once if any of these processes was the job's.
  void processes_ended(const std::vector<int>& pids);
  // Call it after each search for processes.
  void check_presence(JobFinder& finder, const ExitWatch& exits);

  void scan_processes();
  void sample();
  void glance() { host_.glance(); }

  DaemonReport close(double end_time, const char* ending);
  // These two end the report where the job was last seen.
  DaemonReport close_without_epilog();
  DaemonReport close_after_reboot();
  // Whether it has been gone for too long to wait for its epilog.
  bool is_overdue() const;

 private:
  // A step's daemon, or a process that the scheduler started.
  struct Watched {
    bool is_daemon = false;
    bool keeps_cgroup = true;
    bool works = false;  // it is neither a daemon nor a placeholder
    double start_time = 0;
    int reaper = 0;
    os::Fd exit_notice;
  };

  void add_process(int pid, Watched process, const ExitWatch& exits);
  void note_step(std::int64_t number);
  bool may_lack_steps(double end_time, std::string_view ending) const;
  bool end_processes(const std::vector<int>& pids);
  bool may_return() const { return is_seen() || !state_.progress.has_certain_end; }
  bool is_pause(double seconds) const { return seconds > 2 * settings_->interval_seconds; }
  bool may_have_missed_a_step(double time) const;
  void read_gpus(GpuMeter::Purpose purpose, double seconds = 0);

  JobState state_;
  const config::Service* settings_;
  const System* system_;
  bool has_daemon_per_step_;
  std::string witness_;
  HostMeter host_;
  GpuMeter gpus_;
  std::unique_ptr<probe::GpuProbe> gpu_probe_;
  std::map<int, Watched> processes_;  // by pid
  bool was_looked_for_ = false;       // since jobperfd started
  double last_scan_time_ = 0;
  std::optional<double> last_step_time_;  // only where the job is also seen without steps
  double sampled_cpu_seconds_;            // at the report's end_time
};

}  // namespace jobperf::daemon
