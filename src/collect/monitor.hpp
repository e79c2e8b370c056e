#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collect/collector.hpp"
#include "model/job.hpp"
#include "model/timeline.hpp"
#include "os/clock.hpp"
#include "os/fd.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf {

// How a monitor, and a watch of it, tell the time and wait. In tests, a wait only moves the time on.
struct MonitorClock {
  std::function<double()> now = os::now;
  std::function<std::vector<bool>(const std::vector<int>& fds, double seconds)> wait =
      [](const std::vector<int>& fds, double seconds) { return os::wait_readable(fds, seconds); };
};

struct MonitorOptions {
  double interval_seconds = 2;
  bool wants_running_steps = false;
  bool wants_all_details = false;
  bool wants_own_samplers = false;  // even where a fresh recording could stand in for them
  bool keeps_processes = true;      // if not, only the listeners get the lists of processes
  int cancel_fd = -1;               // waits end when this becomes readable
  Listeners listeners;
  std::function<Timeline(const Job&)> past;           // earlier measurements, which the new ones continue
  std::function<bool(const Job&)> needs_no_samplers;  // as something else samples it
  std::function<LastSamplePlace(const Job&)> last_sample_place;
  MonitorClock clock;
};

// Follows one job id: what the scheduler says of it, and samplers on the nodes of its running parts.
class Monitor {
 public:
  Monitor(Scheduler& scheduler, std::string id, MonitorOptions options);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  // Asks the scheduler, and starts the samplers that are missing. Throws Error.
  void refresh();
  // Only asks the scheduler, and keeps what was known if it does not answer.
  bool try_update();
  // Gives the scheduler a moment to record a job that has just ended.
  void await_ending(double longest_seconds);
  // Asks for the last samples; finish() does too, and waits for them.
  void request_stop();
  void finish();

  const JobSet& jobs() const { return jobs_; }
  Timelines timelines() const;
  // Sentences for the report, on what the monitor has chosen not to sample.
  std::vector<std::string> notes() const;
  const MonitorClock& clock() const { return options_.clock; }
  // Asks one node for all its processes and cores from now on. An empty name stops that.
  void look_at(const std::string& job_id, const std::string& node);
  JobDetails details() const;
  // Has every sampled node look at what the job does, for `why`. It does not wait.
  void begin_look(const LookRequest& request);
  bool is_looking() const;
  bool has_ended() const;
  bool is_running() const;
  // Whether every part that has not ended has samplers, which will notice its end.
  bool is_sampling() const;

  // Readable when samplers have ended or sent details.
  int news_fd() const { return news_.fd(); }
  // Makes news_fd() readable. This is the only call that another thread may make.
  void poke() const { news_.notify(); }
  // Whether samplers have ended since the last call, so that the scheduler should be asked about the job.
  bool take_ending();

 private:
  // The samplers of one job, array task or heterogeneous component.
  struct Part {
    std::unique_ptr<Collector> collector;
    double next_launch_time = 0;
    int launches = 0;
    std::string detailed_node;
    bool dies_with_job = false;
    std::string caveat;
  };

  void ask();
  bool needs_samplers(const Job& job) const;
  void announce_jobs();
  LiveTimeline new_timeline(const Job& job) const;
  void start_samplers(const Job& job);
  void replace_aborted_launches();
  void await_first_rates();
  void add_step_details();

  Scheduler* scheduler_;
  std::string id_;
  MonitorOptions options_;
  JobSet jobs_;
  os::Wakeup news_;
  std::map<std::string, Part> parts_;  // by Job::key()
  Timelines requeued_;                 // what was measured of earlier attempts
};

}  // namespace jobperf
