#pragma once

#include <memory>
#include <vector>

#include "daemon/checkpoint.hpp"
#include "probe/node_probe.hpp"

namespace jobperf::daemon {

// Keeps a job's CPU and memory totals in its report, across restarts of the service and across its cgroups:
// Slurm removes a job's from a node whenever no step is left there.
class HostTally {
 public:
  HostTally(JobScope scope, JobState& state) : scope_(std::move(scope)), state_(&state) {}

  // Starts measuring from that process of the job, unless it knows a cgroup as good already.
  void attach(int member_pid);
  // False where the job has no cgroup or process to read.
  bool read(probe::Effort effort);

  const JobScope& scope() const { return scope_; }
  std::vector<int> processes() const { return probe_ ? probe_->list_processes() : std::vector<int>(); }

 private:
  void begin_with(std::unique_ptr<probe::NodeProbe> probe);
  void take(const Sample& sample);
  void detach();

  JobScope scope_;
  JobState* state_;
  std::unique_ptr<probe::NodeProbe> probe_;
  bool has_lost_its_cgroup_ = false;
};

}  // namespace jobperf::daemon
