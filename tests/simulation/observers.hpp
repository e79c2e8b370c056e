#pragma once

#include <vector>

#include "model/daemon_report.hpp"
#include "model/job.hpp"
#include "model/timeline.hpp"
#include "simulation/true_run.hpp"

// Each lets one source see some of a run, and gives what the real one would have kept.
namespace jobperf::simulation {

// What the observers really saw, for each node and second. It is what a report's coverage is held against.
struct Sight {
  explicit Sight(const TrueRun& run);

  using Seconds = std::vector<std::vector<bool>>;
  Seconds cpu;
  Seconds memory;
  Seconds gpu;
  // Whether one source saw all of it, exactly.
  bool has_exact_cpu = false;
  bool has_exact_memory = false;
  bool has_exact_gpu = false;
  int longest_interval = 0;
};

struct Observation {
  Dice& dice;
  const Cluster& cluster;
  const TrueRun& run;
  Sight& sight;
};

// The scheduler's word, with its accounting and perhaps a jobstats summary.
Job scheduled_job(const Observation& at, int attempt);

// Samplers that may start late, pause, crash, or never reach a node.
Timeline sampled_timeline(const Observation& at, const Job& job, int interval, bool is_live);

// jobperfd, with or without hooks, which may be down for a while or die with its node.
std::vector<DaemonReport> daemon_reports(const Observation& at, const Job& job);

}  // namespace jobperf::simulation
