// Records an invented job through the real recorder, and then ends as a killed one does, with its journal
// unfolded.
//
//   make-recording DATABASE JOB_ID NODES SAMPLES_EACH [GPUS_EACH [MESHING_SAMPLES]]
//
// Samples are 10 s apart and have every metric, each with noise in all the digits that a kernel gives.
// The node in the middle holds 200 GiB for one sample, two thirds of the way. While it meshes,
// at its start, a node uses 4 cores.
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <random>

#include "model/units.hpp"
#include "store/recorder.hpp"

namespace jobperf {
namespace {

constexpr double interval_seconds = 10;
constexpr double first_time = 1772352000;
constexpr double node_cores = 64;

class InventedNode {
 public:
  InventedNode(unsigned seed, int gpus) : random_(seed), gpus_(gpus) {}

  Sample sample(double time, bool spikes, bool meshes) {
    const auto pages = [](double bytes) { return std::round(bytes / 4096) * 4096; };
    const bool writes_checkpoint = std::fmod(time, 3600) < 120;
    auto& values = sample_.values;
    const auto add = [&](Metric metric, double amount) {
      values[metric] = values[metric].value_or(0) + std::max(0.0, amount);
    };
    const auto raise = [&](Metric metric, double value) {
      values[metric] = std::max(values[metric].value_or(0), value);
    };
    sample_.time = time + std::abs(noise(0, 0.002));
    const double solving_cores = writes_checkpoint ? noise(9, 2) : std::min(node_cores, noise(58, 2));
    add(Metric::cpu, interval_seconds * (meshes ? noise(4, 0.3) : solving_cores));
    values[Metric::memory] = spikes ? 200 * gib : pages(noise(96 * gib, 150 * mib));
    values[Metric::cache] = pages(noise(12 * gib, 40 * mib));
    raise(Metric::memory_peak, *values[Metric::memory]);
    raise(Metric::memory_peak_upper, *values[Metric::memory] + *values[Metric::cache]);
    values[Metric::memory_overlap] = values[Metric::swap] = values[Metric::oom_kills] = 0;
    add(Metric::read, std::round(noise(20 * mib, 5 * mib)));
    add(Metric::written,
        std::round(writes_checkpoint ? noise(2 * gib, 300 * mib) : noise(200 * kib, 50 * kib)));
    values[Metric::threads] = std::round(noise(130, 1));
    values[Metric::processes] = node_cores + 2;
    values[Metric::runnable_threads] = std::round(noise(meshes ? 4 : 58, 1));
    values[Metric::crowded_threads] = values[Metric::io_waiting_threads] = 0;
    add(Metric::cpu_pressure, noise(0.1, 0.03));
    add(Metric::memory_pressure, noise(0, 0.001));
    add(Metric::io_pressure, noise(writes_checkpoint ? 4 : 0.02, 0.01));
    sample_.gpus.resize(static_cast<size_t>(gpus_));
    for (size_t index = 0; index < sample_.gpus.size(); ++index) read_gpu(index, writes_checkpoint);
    return sample_;
  }

 private:
  double noise(double mean, double deviation) { return std::normal_distribution(mean, deviation)(random_); }

  void read_gpu(size_t index, bool idles) {
    GpuSample& gpu = sample_.gpus[index];
    if (gpu.uuid.empty()) {
      gpu = {.uuid = "GPU-" + std::to_string(random_()),
             .model = "Invented GPU",
             .values = all_absent("it is not invented")};
    }
    auto& values = gpu.values;
    values[GpuMetric::utilization] = values[GpuMetric::card_utilization] =
        idles ? 0 : std::min(100.0, std::round(noise(88, 6)));
    values[GpuMetric::memory] = values[GpuMetric::card_memory] = 61 * gib;
    values[GpuMetric::memory_total] = 80 * gib;
    values[GpuMetric::power] = std::round(noise(idles ? 90 : 520, 20) * 1000) / 1000;
    values[GpuMetric::energy].add(*values[GpuMetric::power] * interval_seconds);
    values[GpuMetric::card_energy] = values[GpuMetric::energy];
  }

  std::mt19937 random_;
  int gpus_;
  Sample sample_;
};

void record(const std::vector<std::string>& arguments) {
  const int node_count = std::stoi(arguments.at(2));
  const int rounds = std::stoi(arguments.at(3));
  const int gpus = arguments.size() > 4 ? std::stoi(arguments[4]) : 0;
  const int meshing_rounds = arguments.size() > 5 ? std::stoi(arguments[5]) : 0;
  const double nodes = node_count;
  Job job{.id = arguments.at(1),
          .raw_id = arguments[1],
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
    invented.emplace_back(index, gpus);
  }

  store::Recorder recorder(arguments[0], interval_seconds,
                           [](const std::string& warning) { std::cerr << warning << '\n'; });
  const std::string key = job.key();
  recorder.job_seen(job);
  for (const auto& node : job.nodes)
    recorder.node_event(key, node.name, NodeSources{"cgroup v2", Source::measured, Source::measured});
  for (int round = 0; round < rounds; ++round) {
    for (size_t index = 0; index < invented.size(); ++index) {
      const bool spikes = round == rounds * 2 / 3 && index == invented.size() / 2;
      recorder.node_event(
          key, job.nodes[index].name,
          invented[index].sample(first_time + (round * interval_seconds), spikes, round < meshing_rounds));
    }
  }
  std::_Exit(0);
}

}  // namespace
}  // namespace jobperf

int main(int argc, char** argv) {
  try {
    jobperf::record({argv + 1, argv + argc});
  } catch (const std::exception&) {
    std::cerr << "usage: make-recording DATABASE JOB_ID NODES SAMPLES_EACH [GPUS_EACH [MESHING_SAMPLES]]\n";
  }
  return 2;
}
