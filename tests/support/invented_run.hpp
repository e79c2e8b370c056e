#pragma once

#include <functional>

#include "analysis/findings.hpp"
#include "model/units.hpp"
#include "support/report_of.hpp"

namespace jobperf {

// An hour on two nodes of four cores and 10 GiB, well used and sampled every 10 s.
struct InventedRun {
  struct Use {
    double cores = 3.9;
    double memory_gib = 8;
    double runnable = 4;
    double crowded = 0;
    double io_waiting = 0;
    Figure gpu_percent;
    double gpu_gib = 0;
    bool gpu_is_shared = false;
    const char* gpu_model = "";
    double mapped_gib = 0;  // a part of memory_gib
    double unseen_gib = 0;  // that its upper bound lies above it
    double thrash_seconds = 0;
  };

  InventedRun() {
    job.requested = {2, 8, 20 * gib, 0, 4000};
    job.nodes = {{"n1", 4, 10 * gib}, {"n2", 4, 10 * gib}};
  }

  void keep_one_node() {
    job.requested = {1, 4, 10 * gib, 0, 4000};
    job.nodes.resize(1);
  }

  // One of 80 GiB on each node.
  void give_gpus(double percent, double used_gib) {
    job.requested.gpus = job.requested.nodes;
    first.gpu_percent = second.gpu_percent = percent;
    first.gpu_gib = second.gpu_gib = used_gib;
  }

  // Instead of samples.
  void account(double cpu_seconds, double memory_gib) {
    is_sampled = false;
    job.steps = {{.id = "0",
                  .tasks = 2,
                  .nodes = std::make_shared<std::vector<std::string>>(job.node_names()),
                  .end_time = *job.elapsed_seconds,
                  .cpu_seconds = cpu_seconds,
                  .memory_peak_bytes = memory_gib * gib,
                  .largest_task_bytes = memory_gib * gib / 2}};
  }

  static Sample sample_of(const Use& use, double time, double cpu_seconds) {
    Sample sample{.time = time};
    sample.values[Metric::cpu] = cpu_seconds;
    sample.values[Metric::memory] = (use.memory_gib - use.mapped_gib) * gib;
    sample.values[Metric::memory_peak] = use.memory_gib * gib;
    sample.values[Metric::memory_peak_upper] = (use.memory_gib + use.unseen_gib) * gib;
    sample.values[Metric::mapped_peak] = use.mapped_gib * gib;
    sample.values[Metric::thrash] = use.thrash_seconds;
    sample.values[Metric::runnable_threads] = use.runnable;
    sample.values[Metric::crowded_threads] = use.crowded;
    sample.values[Metric::io_waiting_threads] = use.io_waiting;
    if (use.gpu_gib == 0) return sample;
    GpuSample& gpu = sample.gpus.emplace_back(
        GpuSample{.model = use.gpu_model, .is_shared = use.gpu_is_shared, .number = 1});
    gpu.values[GpuMetric::utilization] = use.gpu_percent;
    gpu.values[GpuMetric::memory] = use.gpu_gib * gib;
    gpu.values[GpuMetric::memory_total] = 80 * gib;
    return sample;
  }

  Report report() const {
    Timeline timeline;
    std::map<std::string, double> cpu_seconds;
    for (int time = 0; is_sampled && time <= *job.elapsed_seconds; time += 10) {
      for (const auto& node : job.nodes) {
        Use use = node.name == "n1" ? first : second;
        if (change) change(time, use);
        if (time == 0) timeline.begin(node.name, {"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup});
        Sample sample = sample_of(use, time, cpu_seconds[node.name] += time == 0 ? 0 : use.cores * 10);
        sample.last = job.has_ended() && time == *job.elapsed_seconds;
        timeline.add(node.name, sample);
      }
    }
    Report built = report_of(job, {.live = {{job.key(), timeline}}}, *job.elapsed_seconds);
    built.partition_limits = partition_limits;
    add_findings(built, limits);
    return built;
  }

  Job job{.engine = "slurm",
          .state = "COMPLETED",
          .start_time = 0,
          .elapsed_seconds = 3600,
          .observed_time = 3600};
  Use first;
  Use second;
  std::function<void(double time, Use& use)> change;
  bool is_sampled = true;
  Thresholds limits;
  std::optional<PartitionLimits> partition_limits;
};

}  // namespace jobperf
