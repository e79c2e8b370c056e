#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "model/sample.hpp"
#include "model/units.hpp"

namespace jobperf {

// Its samples have every metric, each with noise in all the digits that a kernel gives.
class InventedNode {
 public:
  static constexpr double cores = 64;

  InventedNode(unsigned seed, int gpus, double interval_seconds)
      : random_(seed), gpus_(gpus), interval_seconds_(interval_seconds) {}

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
    const double solving_cores = writes_checkpoint ? noise(9, 2) : std::min(cores, noise(58, 2));
    add(Metric::cpu, interval_seconds_ * (meshes ? noise(4, 0.3) : solving_cores));
    values[Metric::memory] = spikes ? 200 * gib : pages(noise(96 * gib, 150 * mib));
    values[Metric::cache] = pages(noise(12 * gib, 40 * mib));
    raise(Metric::memory_peak, *values[Metric::memory]);
    raise(Metric::memory_peak_upper, *values[Metric::memory] + *values[Metric::cache]);
    values[Metric::memory_overlap] = values[Metric::swap] = values[Metric::oom_kills] = 0;
    add(Metric::read, std::round(noise(20 * mib, 5 * mib)));
    add(Metric::written,
        std::round(writes_checkpoint ? noise(2 * gib, 300 * mib) : noise(200 * kib, 50 * kib)));
    raise(Metric::memory_peak_lower, *values[Metric::memory]);
    values[Metric::kernel_memory] = pages(noise(200 * mib, 300 * kib));
    values[Metric::mapped_peak] = 300 * mib;
    values[Metric::thrash] = values[Metric::sigchld_ignorers] = values[Metric::limit_sized_jvms] = 0;
    values[Metric::storage_read] = pages(*values[Metric::read] / 2);
    values[Metric::storage_written] = pages(*values[Metric::written]);
    values[Metric::threads] = std::round(noise(130, 1));
    values[Metric::processes] = cores + 2;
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
             .values = all_absent("it is not invented"),
             .number = static_cast<int>(index)};
    }
    auto& values = gpu.values;
    values[GpuMetric::utilization] = values[GpuMetric::card_utilization] =
        idles ? 0 : std::min(100.0, std::round(noise(88, 6)));
    values[GpuMetric::memory] = values[GpuMetric::card_memory] = 61 * gib;
    values[GpuMetric::memory_total] = 80 * gib;
    values[GpuMetric::power] = std::round(noise(idles ? 90 : 520, 20) * 1000) / 1000;
    values[GpuMetric::energy].add(*values[GpuMetric::power] * interval_seconds_);
    values[GpuMetric::card_energy] = values[GpuMetric::energy];
  }

  std::mt19937 random_;
  int gpus_;
  double interval_seconds_;
  Sample sample_;
};

}  // namespace jobperf
