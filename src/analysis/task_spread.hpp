#pragma once

#include <string>
#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

// How one figure varies over an array's tasks.
struct TaskSpread {
  size_t measured = 0;  // how many tasks have the figure
  double lowest = 0;
  double median = 0;
  double highest = 0;
  std::vector<size_t> counts;  // of equal ranges from the lowest to the highest; none without figures
  std::vector<const Report*> outliers;  // the farthest first
};

struct TaskSpreads {
  TaskSpread walltime_seconds;  // of those that have ended
  TaskSpread cpu_percent;
  TaskSpread memory_peak_bytes;
};

TaskSpreads spreads_of(const Report& array);

// It has ended, and not well.
inline bool has_failed(const Job& job) {
  return job.has_ended() && job.has_started() && job.state != "COMPLETED";
}

}  // namespace jobperf
