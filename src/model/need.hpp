#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"

namespace jobperf {

// What a request for memory rests on, from the surest to the least sure.
enum class MemoryBasis : std::uint8_t {
  bounded,    // every node was measured, and an upper bound holds for the whole run
  estimated,  // the peak may have been missed
  kept,       // the request stays as it is
};

std::string_view name_of(MemoryBasis basis);

// What a job should ask for instead, margins included. What is empty should stay as it is.
struct Need {
  std::optional<double> node_memory_bytes;   // on the busiest node
  std::optional<double> memory_factor;       // by which each node's present amount would do
  std::optional<double> most_memory_factor;  // of node_memory_bytes, that a node can give
  double step_core_memory_bytes = 0;         // for each core of the step that needs most
  bool memory_is_exact = false;
  bool rounds_finely = false;  // where many runs make a small margin enough, rounding must not undo it
  // After a kill, a script that already asks for more is right.
  bool memory_is_lower_bound = false;
  bool walltime_is_lower_bound = false;
  std::optional<double> cores;
  double busy_cores = 0;          // that it keeps busy, which must not go away with memory that brought them
  Figure most_core_memory_bytes;  // beyond which the scheduler adds cores
  std::optional<int> node_gpus;
  std::optional<double> walltime_seconds;
  std::optional<double> fewer_cores_walltime_seconds;  // instead, if the cores do change
  std::optional<double> cpu_limit_seconds;
  std::optional<double> virtual_memory_bytes;

  // A part of the needed memory, as one would type it.
  double tidy_memory(double bytes) const;
};

// A need in a scheduler's words.
struct Directives {
  Resources totals;                // of one run
  std::vector<std::string> lines;  // for what changes
  std::vector<std::string> remarks;
  std::string why_memory_stays;  // where the script does not let it fall to the need
  std::string command;           // that takes the lines as its options, for a job without a script
};

// Upwards, by at most a quarter: 640 MiB, 10 GiB.
double tidy_bytes(double bytes);
double tidy_seconds(double seconds);

}  // namespace jobperf
