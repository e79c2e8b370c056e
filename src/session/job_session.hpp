#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "collect/monitor.hpp"
#include "model/thresholds.hpp"
#include "session/recording_store.hpp"
#include "sources/source.hpp"

namespace jobperf {

struct SessionOptions {
  SchedulerOptions scheduler;
  RecordingOptions recordings;
  std::string reports_folder;  // jobperfd's; empty where the site has none
  Thresholds thresholds;
  bool shows_processes = false;
  bool shows_bounds = false;  // the job's limit is a bound only if it is enforced, which costs a question
  bool needs_partition_limits = false;
  store::Warn warn;
  sources::AskPrometheus ask_prometheus;  // empty where the site has none
};

// Finds a job, keeps up with it and reports on it, for every command. Failures throw Error.
class JobSession {
 public:
  // The scheduler may be null, and must outlive this.
  JobSession(SessionOptions options, Scheduler* scheduler);
  JobSession(const JobSession&) = delete;
  JobSession& operator=(const JobSession&) = delete;
  ~JobSession() = default;

  // Recordings add to what follows. Returns whether there are any; a failure is only a warning.
  bool read_recordings(const std::string& id);

  bool owns_recordings() const;

  // One of these four says what the job is.

  // Asks the scheduler, and samples the job once if it runs. Recordings or jobperfd's reports stand in for a
  // scheduler that does not know it, and then there is no monitor to return.
  Monitor* look(const std::string& id, MonitorOptions options);
  // The caller refreshes the monitor for as long as it likes.
  Monitor& watch(const std::string& id, MonitorOptions options);
  // From recordings, without sampling: that job's, else that of the job that we run in, else the latest. The
  // site's history stands in for a job that has none.
  void load(std::string id);
  // A command that this process measures itself.
  void take_command(const Job& job, const Timeline& timeline, double interval_seconds);

  // After load(): takes in what has been recorded since, and tells whether more may come.
  void reload();
  bool goes_on() const;
  // Keeps with the recordings how their jobs ended. Most recorders are killed before they can learn it.
  void store_endings();

  Report report(size_t overview_points = 0);
  // For a job that has ended so, though the scheduler does not know it yet.
  Report report_as(JobSet ended);
  // Of all its parts and attempts.
  std::vector<const Recording*> recordings();

  // Reports on many jobs, as they arrive and without judging them. Some may not match the query. Without a
  // scheduler they are the recorded ones. `on_no_accounting` is called where the cluster keeps none.
  void list(const JobQuery& query, const std::function<void(Report)>& visit,
            const std::function<void()>& on_no_accounting);
  void judge(Report& report);

 private:
  void keep_chosen(std::vector<Recording> found);
  bool load_site_history();
  void add_site_recordings(const Report& report);
  bool is_seen_by_the_site(const Job& job) const;
  void ask_about_recorded_job();
  JobSet with_settings(JobSet set) const;
  JobSet jobs() const;
  bool is_being_recorded(const Job& job) const;
  Report build(const JobSet& set, size_t overview_points);
  void list_reported(const JobQuery& query, std::set<std::string> listed_ids,
                     const std::function<void(Job)>& visit);

  SessionOptions options_;
  Scheduler* scheduler_;
  std::unique_ptr<Scheduler> other_cluster_;  // where a recorded job ran
  sources::Context context_;
  Gather gather_ = sources::gather_from(context_);
  std::string id_;
  std::shared_ptr<store::Store> store_;
  std::optional<Monitor> monitor_;
  std::optional<JobSet> answer_;           // the scheduler's, where no monitor asks it
  std::optional<JobSet> stand_in_;         // for a job that has neither that nor a recording
  std::deque<Recording> site_recordings_;  // the site's history, in the form that is exported
  double asked_time_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace jobperf
