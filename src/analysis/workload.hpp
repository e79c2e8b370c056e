#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/tally.hpp"
#include "analysis/workload_name.hpp"

namespace jobperf {

// How a figure varies over runs.
struct RunSpread {
  Figure lowest;
  Figure median;
  Figure ninetieth_percentile;
  Figure highest;
};

RunSpread spread_of_values(std::vector<double> values);

// Jobs of one kind. It keeps two numbers of each run, and no report.
struct Workload {
  WorkloadName name;
  std::optional<std::string> job_name;  // empty where they differ
  Tally tally;
  double runs = 0;  // that have started
  double failed = 0;
  double out_of_memory = 0;
  double timed_out = 0;
  double bounded = 0;              // runs whose memory has a measured upper bound
  std::vector<double> peak_bytes;  // of each run whose memory was measured
  std::vector<double> seconds;     // of each run that has ended
  Figure most_requested_bytes;

  void add(const Report& report);
  // For a reader. Only the name and the user together with the kind are unique.
  std::string label() const;
};

// What all runs of a workload should ask for, and what that would have saved.
struct WorkloadAdvice {
  Workload workload;
  std::optional<Suggestion> suggestion;
  std::string why_none;
  // What the suggestion decides. The rest stays as each run had it.
  bool sets_memory = false;
  bool sets_cores = false;
  bool sets_time = false;
  bool memory_is_per_core = false;
  // Over the runs so far; negative where they would have held more.
  double held_gib_hours = 0;
  double saved_gib_hours = 0;
  double saved_core_hours = 0;
};

}  // namespace jobperf
