#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/figure.hpp"

namespace jobperf {

// What a node can know of a job without asking the scheduler. The amounts are this node's.
struct LocalJob {
  std::string engine;
  std::string id;  // the raw one
  std::string cluster;
  std::optional<std::int64_t> uid;
  std::string user;
  std::string account;
  std::string partition;
  Figure cores = Absent{"the scheduler did not say"};
  Figure memory_limit_bytes = Absent{"the job has no memory cgroup with a limit"};
  int gpu_count = 0;
  std::string gpu_list;  // node-wide indices or UUIDs; empty where only the count is known
  // "94_2", only for the task whose raw id also names its whole array.
  std::string array_task;
};

}  // namespace jobperf
