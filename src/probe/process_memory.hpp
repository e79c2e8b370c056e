#pragma once

#include <vector>

#include "model/sample.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Estimates a job's memory from its processes, where it has no memory cgroup.
class ProcessMemoryMeter {
 public:
  void measure(const Procfs& procfs, const std::vector<int>& pids, Sample& sample);
  // The resident high-water mark of a process that has ended.
  void note_high_water(double bytes);

 private:
  double peak_bytes_ = 0;
  double upper_bytes_ = 0;
  double largest_mapped_bytes_ = 0;
};

}  // namespace jobperf::probe
