#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analysis/report.hpp"
#include "analysis/weighted.hpp"

namespace jobperf {

// What one job or many held and used. Efficiencies are weighted by resource-hours, over the jobs that have
// them.
struct Tally {
  double jobs = 0;
  Figure walltime_seconds;
  Figure core_hours;
  Figure gpu_hours;
  Figure unused_core_hours;
  Figure unused_gpu_hours;
  Figure unused_gib_hours;
  Weighted time;  // of jobs that have ended, and had a limit
  Weighted cpu;
  Weighted memory;
  Weighted gpu;
  // The share of what was held whose use was measured. Only that counts towards the figures above.
  Weighted cpu_coverage;
  Weighted memory_coverage;
  Weighted gpu_coverage;
  double editable_jobs = 0;  // other users', with figures from files that they can change

  void add(const Tally& other);
};

Tally tally_of(const Report& report, bool counts_memory = true);

struct Workload;

// A row of a list: a job, or a group of them with only its label.
struct Listed {
  std::string label;
  std::string name;
  std::string user;
  std::string account;
  std::string partition;
  std::string state;
  std::optional<double> start_time;
  Resources requested;
  Figure memory_peak_bytes;
  Tally tally;
  Tones tones;
  std::string json;                          // its report, where that is to be printed
  std::shared_ptr<const Workload> workload;  // where the row is one
};

Listed listed_of(const Report& report);

}  // namespace jobperf
