#pragma once

#include "model/recording.hpp"

namespace jobperf::store {

// What the columns that users may query hold of a recording.
struct RecordingRow {
  Job job;
  double last_time = 0;
  Figure walltime_seconds;
  Figure cpu_seconds;
  Figure memory_peak_bytes;
  Figure gpu_utilization_mean_percent;
  Figure gpu_memory_peak_bytes;
  Figure gpu_energy_joules;
};

// The store keeps these figures, and leaves it to its caller to work them out.
using MakeRow = RecordingRow (*)(const Recording&);

}  // namespace jobperf::store
