#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "collect/collector.hpp"
#include "model/job.hpp"
#include "model/timeline.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf {

struct MonitorOptions {
  double interval_seconds = 2;
  bool wants_running_steps = false;
  bool wants_all_details = false;
  bool keeps_processes = true;  // otherwise only the listeners hear of the busiest
  int cancel_fd = -1;           // waits end when this becomes readable
  Listeners listeners;
  std::function<Timeline(const Job&)> past;  // what was measured before, to go on from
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
  // Takes the last samples.
  void finish();

  const JobSet& jobs() const { return jobs_; }
  Timelines timelines() const;
  // Asks for the details of one node of one part, or of none.
  void look_at(const std::string& job_id, const std::string& node);
  JobDetails details() const;
  bool has_ended() const;
  bool is_running() const;
  // Whether samplers will tell of the end of every part that has not ended yet.
  bool is_sampling() const;

  // Readable when take_ending() may have something to say.
  int news_fd() const { return news_.fd(); }
  // Makes it so. The only call that another thread may make.
  void poke() const { news_.notify(); }
  // Whether the samplers have hinted, since the last call, that the job has ended or changed.
  bool take_ending();

 private:
  struct Part {
    std::unique_ptr<Collector> collector;
    double next_launch_time = 0;
    int launches = 0;
    std::string detailed_node;
    bool dies_with_job = false;
  };

  void ask();
  void announce_jobs();
  LiveTimeline new_timeline(const Job& job) const;
  void start_samplers(const Job& job);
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
