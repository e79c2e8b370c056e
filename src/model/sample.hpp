#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/gpu.hpp"
#include "model/metric.hpp"

namespace jobperf {

struct Process {
  int pid = 0;
  std::string name;
  std::string state;  // the kernel's letter
  Figure cores;
  double cpu_seconds = 0;
  double memory_bytes = 0;
  double threads = 0;

  // Only in a NodeDetail.
  int parent = 0;
  std::string step;
  std::string allowed_cpus;
  Figure read_rate;  // in bytes a second
  Figure write_rate;
  std::string command;
};

// One reading of one node. A metric of the slower tier is empty where it was not read this time.
struct Sample {
  double time = 0;
  bool last = false;  // taken while the job is torn down: only its totals mean anything
  PerMetric<std::optional<double>> values;
  std::vector<GpuSample> gpus;
  std::string gpu_problem;  // why some or all of the job's GPUs are not among them
  std::optional<std::vector<Process>>
      processes;  // the busiest and largest, where they were asked for and read
};

// Why there is no rate.
inline constexpr const char* read_once = "it has not been read twice yet";

// The kernel's records of cached files are charged to the job as well.
inline constexpr double bookkeeping_per_cached_byte = 1.06;

// From the most exact to the least.
enum class MeasuredBy : std::uint8_t { cgroup, processes, accounting };

constexpr std::string_view name_of(MeasuredBy source) {
  if (source == MeasuredBy::cgroup) return "measured";
  return source == MeasuredBy::processes ? "processes" : "accounting";
}

// What a sampler says once: how it measures, and what it cannot.
struct NodeSources {
  std::string method;  // "cgroup v2", say
  MeasuredBy cpu = MeasuredBy::processes;
  MeasuredBy memory = MeasuredBy::processes;
  double ended_steps_cpu_seconds = 0;  // the part of the CPU counter from steps that had already ended
  PerMetric<std::string> absent;
  // The age of the job's oldest process, so how far back the totals surely reach. Old recordings lack it.
  std::optional<double> oldest_process_seconds;
  std::optional<double> memory_limit_bytes;  // that the kernel enforces
  bool has_lasting_step = false;             // one has kept the cgroup since the job began
};

}  // namespace jobperf
