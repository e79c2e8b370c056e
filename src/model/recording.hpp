#pragma once

#include <algorithm>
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
  bool has_open_journal = false;   // its recorder is not known to be gone
  bool is_clemsons = false;

  bool may_be_growing(double now) const {
    constexpr double longest_delay_seconds = 60;  // of a journal from another host
    const bool is_recent = now - std::max(timeline.last_time(), job.observed_time) <
                           (2 * interval_seconds) + longest_delay_seconds;
    return !job.has_ended() && (recorder_is_alive || (has_open_journal && is_recent));
  }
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
  std::int64_t attempt = 1;
  bool may_be_growing = false;
  bool is_clemsons = false;
};

}  // namespace jobperf
