#pragma once

#include "probe/cgroup.hpp"

namespace jobperf::probe {

// Estimates the peak of a cgroup's held memory. The kernel's high-water mark sees spikes that samples miss,
// but includes page cache, so it counts only for what no cache can explain.
class CgroupPeak {
 public:
  // Whether the high-water mark suggests a spike since the last update. The caller should then refresh
  // `io_bytes`.
  bool suspects_spike(const CgroupMemory& memory) const;
  // `io_bytes` is all that the job has read and written. That much cache may have come and gone unseen.
  void update(const CgroupMemory& memory, double io_bytes);
  double bytes() const { return peak_bytes_; }

 private:
  double highest_unheld(const CgroupMemory& memory) const;

  double peak_bytes_ = 0;
  double high_water_bytes_ = 0;
  double highest_unheld_bytes_ = 0;
};

}  // namespace jobperf::probe
