#pragma once

#include <algorithm>

#include "model/sample.hpp"
#include "model/units.hpp"
#include "simulation/observers.hpp"

namespace jobperf::simulation {

// What a probe that attaches to one node at some time can read there, from the job's cgroup or its processes.
class NodeKernel {
 public:
  NodeKernel(const Observation& at, size_t node, int attach_time, double cache_bytes)
      : at_(&at),
        index_(node),
        node_(&at.run.nodes[node]),
        attach_time_(attach_time),
        cache_bytes_(cache_bytes),
        time_(attach_time) {
    // Slurm removes a job's cgroup whenever no step runs in it.
    if (at.cluster.keeps_cgroups) time_ = 0;
    while (time_ > 0 && node_->works_at(time_ - 1)) --time_;
    first_second_ = time_;
  }

  NodeSources sources() const {
    const MeasuredBy by = has_cgroup() ? MeasuredBy::cgroup : MeasuredBy::processes;
    NodeSources sources{.method = "simulated", .cpu = by, .memory = by, .oldest_process_seconds = 0};
    if (has_cgroup()) sources.memory_limit_bytes = node_limit_bytes;
    for (const auto& task : node_->tasks) {
      if (task.runs_at(attach_time_))
        sources.oldest_process_seconds =
            std::max(*sources.oldest_process_seconds, attach_time_ - task.start + 0.01);
      if (!has_cgroup() || task.start < first_second_ || task.end() > attach_time_) continue;
      for (const Use& use : task.seconds) sources.ended_steps_cpu_seconds += use.cores;
    }
    return sources;
  }

  Sample sample(int time) {
    while (time_ < time) pass_second();
    const Use now = node_->at(std::max(0, time - 1));
    const double memory = time == attach_time_ ? node_->at(time).memory_bytes : now.memory_bytes;
    mark_bytes_ = std::max(mark_bytes_, memory);
    // Where there is cache, the probe cannot tell a spike between samples from it.
    peak_bytes_ = std::max(peak_bytes_, cache_bytes_ == 0 && has_cgroup() ? mark_bytes_ : memory);
    Sample sample{.time = at_->run.start_time + time};
    sample.values[Metric::cpu] = cpu_seconds_;
    sample.values[Metric::read] = read_bytes_;
    sample.values[Metric::memory] = memory;
    sample.values[Metric::memory_peak] = peak_bytes_;
    sample.values[Metric::memory_peak_upper] = mark_bytes_ + cache_bytes_;
    if (!at_->run.has_gpus) return sample;
    GpuSample& gpu = sample.gpus.emplace_back(
        GpuSample{.uuid = "GPU-" + node_->name, .values = all_absent("it is not simulated")});
    gpu.values[GpuMetric::utilization] = now.gpu_percent;
    gpu.values[GpuMetric::memory] = now.gpu_percent * gib / 2;
    gpu.values[GpuMetric::memory_total] = 80 * gib;
    gpu.values[GpuMetric::energy] = joules_;
    return sample;
  }

 private:
  bool has_cgroup() const { return at_->cluster.has_cgroups; }

  void pass_second() {
    double held_bytes = 0;
    bool has_all = true;
    for (const auto& task : node_->tasks) {
      if (!task.runs_at(time_)) continue;
      // A process that ended before the probe came has left no trace but in the cgroup.
      const bool is_met = task.end() > attach_time_;
      if (is_met) read_bytes_ += task.at(time_).read_bytes;
      has_all = has_all && (is_met || has_cgroup());
      if (!is_met && !has_cgroup()) continue;
      cpu_seconds_ += task.at(time_).cores;
      held_bytes += task.at(time_).memory_bytes;
    }
    mark_bytes_ = std::max(mark_bytes_, held_bytes);
    const auto second = static_cast<size_t>(time_);
    if (has_all || held_bytes > 0) at_->sight.cpu[index_][second] = at_->sight.memory[index_][second] = true;
    if (time_ >= attach_time_) {
      joules_ += node_->at(time_).gpu_percent;
      at_->sight.gpu[index_][second] = true;
    }
    ++time_;
  }

  const Observation* at_;
  size_t index_;
  const TrueNode* node_;
  int attach_time_;
  double cache_bytes_;
  int time_;
  int first_second_ = 0;
  double cpu_seconds_ = 0;
  double read_bytes_ = 0;
  double joules_ = 0;
  double mark_bytes_ = 0;
  double peak_bytes_ = 0;
};

}  // namespace jobperf::simulation
