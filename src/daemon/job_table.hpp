#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "daemon/delivery_worker.hpp"
#include "daemon/node_gpus.hpp"
#include "daemon/state_folder.hpp"
#include "daemon/tracked_job.hpp"
#include "daemon/user_names.hpp"
#include "probe/wary_reads.hpp"

namespace jobperf::daemon {

// All the jobs on this node.
class JobTable {
 public:
  // Takes an ended job's report, and must have stored it when it returns. After a crash one may come twice.
  using Finish = std::function<void(const DaemonReport&)>;

  // Goes on with the jobs that an earlier jobperfd saved.
  JobTable(const config::Service& settings, Finish finish, System system = {});
  JobTable(const JobTable&) = delete;
  JobTable& operator=(const JobTable&) = delete;
  ~JobTable() = default;

  const std::list<TrackedJob>& jobs() const { return jobs_; }

  void start_gpu_drivers() { gpus_.start_drivers(); }
  void handle(const DaemonReport& hook_event);
  // Finds new jobs and steps, and ends those that have gone.
  void look();
  void sample();
  // Looks at each job's memory between two samples.
  void glance();

  // Readable when a job's process has ended.
  int exits_fd() const { return exits_.fd(); }
  // The cgroup goes soon after, so the table also calls this by itself while it waits for a GPU.
  void handle_exits() { processes_ended(exits_.take_ended()); }
  void processes_ended(const std::vector<int>& pids);
  // Whether a process has ended since the last call.
  bool has_had_exits() { return std::exchange(has_had_exits_, false); }

  // Reads of /proc and lookups of users that have not returned.
  size_t stuck_calls() { return wary_reads_.stuck_reads() + user_names_.stuck_lookups(); }

  // Whether a job has come or gone since the last save.
  bool has_changed() const { return has_changed_; }
  void save();
  // Whether saving works.
  const DeliveryStatus& disk() const { return disk_; }

 private:
  using Jobs = std::list<TrackedJob>;

  Jobs::iterator find(const LocalJob& job, bool trusts_id);
  bool was_handled(const DaemonReport& event, const TrackedJob* job) const;
  Jobs::iterator begin_job(const LocalJob& job, double start_time);
  void end_job(Jobs::iterator job, const DaemonReport& report);
  void scan_within_budget();
  void map_gpus(const std::string& job_id, std::vector<std::string> names);

  const config::Service* settings_;
  Finish finish_;
  System system_;
  probe::WaryReads wary_reads_;
  UserNames user_names_{system_.user_name};
  std::string boot_id_;
  NodeGpus gpus_;
  ExitWatch exits_;
  JobFinder finder_{system_};
  Jobs jobs_;
  RecentEnds recent_ends_;
  double next_mapping_time_ = 0;
  std::map<std::string, std::vector<std::string>> mapped_;  // dcgm-exporter's GPU names, by job id
  double scan_credit_seconds_ = 0;
  bool has_changed_ = false;
  bool has_had_exits_ = false;
  DeliveryStatus disk_{"disk"};
};

}  // namespace jobperf::daemon
