#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace jobperf {

// What a job should ask for instead, margins included. What is empty should stay as it is.
struct Need {
  std::optional<double> node_memory_bytes;   // on the busiest node
  std::optional<double> memory_factor;       // by which each node's present amount would do
  std::optional<double> most_memory_factor;  // of node_memory_bytes, that a node can give
  double step_core_memory_bytes = 0;         // for each core of the step that needs most
  bool memory_is_exact = false;
  // After a kill, a script that already asks for more is right.
  bool memory_is_lower_bound = false;
  bool walltime_is_lower_bound = false;
  std::optional<double> cores;
  std::optional<int> node_gpus;
  std::optional<double> walltime_seconds;

  // A part of the needed memory, as one would type it.
  double tidy_memory(double bytes) const;
};

// A need in a scheduler's words.
struct Directives {
  Resources totals;                // of one run
  std::vector<std::string> lines;  // for what changes
  std::vector<std::string> remarks;
};

// Upwards, by at most a quarter: 640 MiB, 10 GiB.
double tidy_bytes(double bytes);
double tidy_seconds(double seconds);

}  // namespace jobperf
