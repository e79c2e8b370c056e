#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/sample.hpp"

namespace jobperf {

struct CpuLoad {
  int number = 0;
  Figure percent;  // by anyone's processes
};

// A close look at one node, for whoever is watching it. It is never stored: commands may hold secrets.
struct NodeDetail {
  double time = 0;
  std::vector<Process> processes;
  std::vector<CpuLoad> cpus;  // those on which the job may run
};

using NodeDetails = std::map<std::string, std::shared_ptr<const NodeDetail>>;  // by node
using JobDetails = std::map<std::string, NodeDetails>;                         // by Job::key()

// In place of a node's name.
inline constexpr const char* every_node = "*";

}  // namespace jobperf
