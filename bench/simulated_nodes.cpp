// Stands in for srun and the samplers behind it, until its input says stop or ends.
//
//   simulated-nodes NODES GPUS_EACH
//
// Each of n1, n2... sends a sample a second, and its 32 busiest processes as often as a sampler does. The
// nodes' turns are spread over the whole second and written one by one, which wakes a collector the most.
#include <unistd.h>

#include <cmath>
#include <iostream>

#include "collect/wire.hpp"
#include "invented_node.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/fd.hpp"

namespace jobperf {
namespace {

constexpr int rounds_between_scans = 25;

std::vector<Process> invented_processes(const Sample& sample) {
  constexpr int count = 32;
  const auto share = [&](Metric metric) { return sample.values[metric].value_or(0) / InventedNode::cores; };
  std::vector<Process> processes;
  processes.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    processes.push_back({41000 + rank, "solver", "R", 0.9 + (rank / 997.0), share(Metric::cpu) + rank,
                         share(Metric::memory) + (rank * 4096), 2});
  }
  return processes;
}

bool may_go_on_at(double time) {
  std::string heard;
  while (os::wait_readable({STDIN_FILENO}, time - os::now()).front()) {
    if (!os::read_some(STDIN_FILENO, heard) || contains(heard, wire::stop_request)) return false;
  }
  return true;
}

void simulate(unsigned count, int gpus) {
  std::vector<std::pair<InventedNode, wire::Encoder>> nodes;
  for (unsigned index = 0; index < count; ++index) {
    nodes.emplace_back(InventedNode(index, gpus, 1), wire::Encoder("n" + std::to_string(index + 1)));
    const NodeSources sources{"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup};
    os::write_all(STDOUT_FILENO, nodes.back().second.encode(sources));
  }
  const double start_time = os::now();
  bool goes_on = true;
  for (int round = 0; goes_on; ++round) {
    const bool is_last = !may_go_on_at(0);
    for (unsigned index = 0; index < count; ++index) {
      const double time = start_time + round + (static_cast<double>(index) / count);
      if (!is_last) may_go_on_at(time);
      auto& [node, encoder] = nodes[index];
      Sample sample = node.sample(time, false, false);
      sample.last = is_last;
      if (round < 2 || round % rounds_between_scans == 0) sample.processes = invented_processes(sample);
      if (!os::write_all(STDOUT_FILENO, encoder.encode(sample))) return;
    }
    goes_on = !is_last;
  }
}

}  // namespace
}  // namespace jobperf

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    jobperf::simulate(static_cast<unsigned>(std::stoul(arguments.at(0))), std::stoi(arguments.at(1)));
    return 0;
  } catch (const std::exception&) {
    std::cerr << "usage: simulated-nodes NODES GPUS_EACH\n";
    return 2;
  }
}
