// Records an invented job through the real recorder, and then ends as a killed one does, with its journal
// unfolded.
//
//   make-recording DATABASE JOB_ID NODES SAMPLES_EACH [GPUS_EACH [MESHING_SAMPLES [GAP_FROM GAP_TO]]]
//
// Samples are 10 s apart. The node in the middle holds 200 GiB for one sample, two thirds of the way.
// While it meshes, at its start, a node uses 4 cores. JOB_ID may be a range, 1-500, or an array's, 7_1-500:
// then each job has a recorder of its own, and task 7_1 has the number 8.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "invented_node.hpp"
#include "model/units.hpp"
#include "session/recording_store.hpp"

namespace jobperf {
namespace {

constexpr double interval_seconds = 10;
constexpr double first_time = 1772352000;
constexpr double node_cores = InventedNode::cores;

// A recorder does not wait for a disk that stalls, but an invented recording must be whole.
void await_journal(store::Recorder& recorder) {
  while (!recorder.flush()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

[[noreturn]] void record(const std::vector<std::string>& arguments, const std::string& id,
                         const std::string& raw_id) {
  const int node_count = std::stoi(arguments.at(2));
  const int rounds = std::stoi(arguments.at(3));
  const int gpus = arguments.size() > 4 ? std::stoi(arguments[4]) : 0;
  const int meshing_rounds = arguments.size() > 5 ? std::stoi(arguments[5]) : 0;
  const int gap_from = arguments.size() > 7 ? std::stoi(arguments[6]) : 0;
  const int gap_to = arguments.size() > 7 ? std::stoi(arguments[7]) : 0;
  const double nodes = node_count;
  Job job{.id = id,
          .raw_id = raw_id,
          .cluster = "invented",
          .engine = "slurm",
          .name = "solver",
          .state = "RUNNING"};
  job.submit_time = job.start_time = job.observed_time = first_time;
  job.elapsed_seconds = 0;
  job.requested = {nodes, nodes * node_cores, nodes * 240 * gib, nodes * gpus,
                   std::ceil(rounds * interval_seconds * 1.2)};
  job.cores_asked = job.requested.cores;
  job.cpu_seconds = Absent{"there is no accounting"};
  std::vector<InventedNode> invented;
  for (int index = 0; index < node_count; ++index) {
    job.nodes.push_back({"node" + std::to_string(index + 1), node_cores, 240 * gib, gpus});
    invented.emplace_back(index, gpus, interval_seconds);
  }

  store::Recorder recorder(
      arguments[0], interval_seconds, [](const std::string& warning) { std::cerr << warning << '\n'; },
      row_of_recording);
  const std::string key = job.key();
  recorder.follows(raw_id);
  recorder.job_seen(job);
  for (int round = 0; round < rounds; ++round) {
    // No sampler runs in the gap, and a new one starts after it.
    if (round >= gap_from && round < gap_to) continue;
    for (const auto& node : round == gap_to || round == 0 ? job.nodes : std::vector<NodeAllocation>())
      recorder.node_event(key, node.name, NodeSources{"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup});
    for (size_t index = 0; index < invented.size(); ++index) {
      const bool spikes = round == rounds * 2 / 3 && index == invented.size() / 2;
      recorder.node_event(
          key, job.nodes[index].name,
          invented[index].sample(first_time + (round * interval_seconds), spikes, round < meshing_rounds));
    }
    await_journal(recorder);
  }
  await_journal(recorder);
  std::_Exit(0);
}

int record_each(const std::vector<std::string>& arguments) {
  const std::string& ids = arguments.at(1);
  const size_t dash = ids.find('-');
  if (dash == std::string::npos) record(arguments, ids, ids);
  const std::string array = ids.substr(0, ids.find('_') + 1);  // with its underscore, or empty
  const int last = std::stoi(ids.substr(dash + 1));
  for (int number = std::stoi(ids.substr(array.size())); number <= last; ++number) {
    const int raw_number = number + (array.empty() ? 0 : std::stoi(array));
    if (fork() == 0) record(arguments, array + std::to_string(number), std::to_string(raw_number));
    if (int status = 0; wait(&status) < 0 || status != 0) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace jobperf

int main(int argc, char** argv) {
  try {
    return jobperf::record_each({argv + 1, argv + argc});
  } catch (const std::exception&) {
    std::cerr << "usage: make-recording DATABASE JOB_ID NODES SAMPLES_EACH [GPUS_EACH [MESHING_SAMPLES "
                 "[GAP_FROM GAP_TO]]]\n";
  }
  return 2;
}
