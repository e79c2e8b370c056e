#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "model/figure.hpp"
#include "model/history.hpp"
#include "model/job.hpp"
#include "model/timeline.hpp"

namespace jobperf {

// What was stored of one attempt at one job, by however many recorders.
struct Recording {
  Job job;  // as it was last seen
  Timeline timeline;
  std::shared_ptr<const History> history;
  double samples = 0;
  double interval_seconds = 0;
  bool recorder_is_alive = false;  // provably, so on this machine
  bool is_clemsons = false;
};

// A row in the list of recordings.
struct RecordingSummary {
  std::string key;
  std::string job_id;
  std::string cluster;
  std::string name;
  std::string state;
  std::optional<double> start_time;
  double last_time = 0;  // of its last sample, else of the last word of the job
  Figure walltime_seconds;
  Figure cpu_seconds;
  Figure memory_peak_bytes;
  double samples = 0;
  bool is_clemsons = false;
};

}  // namespace jobperf
