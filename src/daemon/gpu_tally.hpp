#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/checkpoint.hpp"
#include "probe/gpu/gpu_probe.hpp"

namespace jobperf::daemon {

// Keeps the statistics of a job's GPUs in its report.
class GpuTally {
 public:
  GpuTally(const std::shared_ptr<probe::GpuFleet>& fleet, JobState& state);

  // The first and the last only mark the counters: the gauges then show other jobs, or none.
  enum class Reading : std::uint8_t { first, sample, last };
  // A sample stands for that many seconds.
  void read(Reading purpose, double seconds, const probe::GpuProbe::ListJob& list_job);

  // In the order of the report's GPUs, with their energy since the job began.
  const std::vector<GpuSample>& latest() const { return latest_; }
  std::vector<std::string> dcgm_names() const;

 private:
  // Of one GPU, since this service started.
  struct Memory {
    std::optional<double> job_joules;
    std::set<int> pids;
  };

  void count(const GpuSample& sample, const probe::GpuReading& reading, SiteGpu& gpu);
  void add_processes(const GpuSample& sample, const probe::GpuReading& reading, double seconds, SiteGpu& gpu);

  JobState* state_;
  probe::GpuProbe probe_;
  std::vector<GpuSample> latest_;
  std::map<std::string, Memory> memories_;
};

}  // namespace jobperf::daemon
