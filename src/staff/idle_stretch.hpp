#pragma once

#include <optional>
#include <vector>

namespace jobperf::staff {

// One GPU of a running job, as of one snapshot. The means and seconds cover the run so far.
struct GpuSnapshot {
  double time = 0;
  double read_seconds = 0;  // for which its utilisation was read; the mean is over these
  std::optional<double> latest_percent;
  std::optional<double> mean_percent;
  bool is_shared = false;
};

struct IdleRule {
  double percent = 0;  // below which a GPU is idle
  double longest_gap_seconds = 0;
  double interval_seconds = 0;  // between samples
};

// Since when the GPU is known to have been idle, up to the last of the snapshots, which are in order. A
// stretch that was not measured is never idle. Empty if the last is not.
std::optional<double> idle_since(const std::vector<GpuSnapshot>& snapshots, double start_time,
                                 const IdleRule& rule);

}  // namespace jobperf::staff
