#pragma once

#include <optional>
#include <string>

namespace jobperf {

// What a script's directives ask for. What they leave to the scheduler is empty.
struct ScriptRequest {
  std::string name;
  std::string partition;  // or several, with commas
  std::optional<double> nodes;
  std::optional<double> cores;
  std::optional<double> memory_bytes;
  std::optional<double> node_memory_bytes;
  std::optional<double> core_memory_bytes;
  std::optional<double> gpus;
  std::optional<double> walltime_seconds;
  bool takes_whole_nodes = false;
};

}  // namespace jobperf
