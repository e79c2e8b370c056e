#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/checkpoint.hpp"
#include "probe/gpu/device.hpp"

namespace jobperf::daemon {

// Feeds the readings of a job's GPUs into its report. It calls no driver itself.
class GpuMeter {
 public:
  // Only a sample adds to the gauges. At the job's start and end they show other jobs, or none.
  enum class Purpose : std::uint8_t { start, sample, end };
  struct Card {
    GpuSample share;  // the job's
    const probe::GpuIdentity* identity = nullptr;
    const probe::GpuReading* reading = nullptr;
  };

  explicit GpuMeter(JobState& state) : state_(&state) {}

  // A sample stands for that many seconds.
  void add(const std::vector<Card>& cards, Purpose purpose, double time, double seconds);
  // What dcgm-exporter calls the GPUs of the latest reading. They come first in the report, in this order.
  const std::vector<std::string>& dcgm_names() const { return dcgm_names_; }

 private:
  void add_events(const probe::GpuReading& reading, double time, const std::string& uuid);
  void add_energy(const Card& card, double time, GpuTimeline& gpu);
  void add_processes(const Card& card, double seconds, const std::string& uuid);

  JobState* state_;
  std::vector<std::string> dcgm_names_;
  std::map<std::string, bool> has_whole_energy_;  // by UUID, from the probe's first reading of it
  std::map<std::string, std::set<int>> pids_;     // by UUID, as of the latest sample
};

}  // namespace jobperf::daemon
