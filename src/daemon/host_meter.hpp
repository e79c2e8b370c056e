#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "daemon/checkpoint.hpp"
#include "daemon/system.hpp"
#include "probe/node_probe.hpp"

namespace jobperf::daemon {

// Feeds a job's node metrics into its report. Totals go on across restarts of jobperfd and across cgroups:
// Slurm removes a job's cgroup from a node whenever no step is left there.
class HostMeter {
 public:
  HostMeter(JobScope scope, JobState& state, const System& system)
      : scope_(std::move(scope)), state_(&state), system_(&system) {}

  // Starts measuring from that process of the job, unless it already reads a cgroup that is as good.
  void attach(int member_pid);
  // Brings the totals up to date. False if the job has no cgroup or process to read.
  bool read(probe::Effort effort);
  void glance() {
    if (probe_) probe_->glance();
  }
  // Adds the gauges' latest readings to their series, as standing for that many seconds.
  void add_gauges(double seconds);

  std::optional<double> latest(const MetricInfo<Metric>& info) const;
  const JobScope& scope() const { return scope_; }
  std::vector<int> processes() const { return probe_ ? probe_->list_processes() : std::vector<int>(); }

 private:
  void begin_with(std::unique_ptr<probe::NodeProbe> probe);
  void take(const Sample& sample);

  JobScope scope_;
  JobState* state_;
  const System* system_;
  std::unique_ptr<probe::NodeProbe> probe_;
  PerMetric<std::optional<double>> gauges_;  // also read between samples, when a step starts or ends
  bool has_lost_its_cgroup_ = false;
};

}  // namespace jobperf::daemon
