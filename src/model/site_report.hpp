#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/gpu_health.hpp"
#include "model/local_job.hpp"
#include "model/sample.hpp"

namespace jobperf {

// The readings of one gauge. The figures are absent together.
struct Statistic {
  Figure minimum;
  Figure mean;
  Figure maximum;
  Figure latest;
  double seconds = 0;  // for which the readings stand

  void add(const Figure& value, double for_seconds);
  static Statistic absent(const std::string& reason);
};

// In the order of gpu_gauge_table. The first two are the job's share, and the rest the whole card's.
enum class GpuGauge : std::uint8_t {
  utilization,
  memory,
  memory_utilization,
  power,
  sm_clock,
  memory_clock,
  temperature,
};

inline constexpr auto gpu_gauge_table = std::to_array<MetricInfo<GpuGauge>>({
    {GpuGauge::utilization, "utilization_percent", MetricKind::gauge, "SM utilisation"},
    {GpuGauge::memory, "memory_bytes", MetricKind::gauge, "Memory used"},
    {GpuGauge::memory_utilization, "memory_utilization_percent", MetricKind::gauge, "Memory utilisation"},
    {GpuGauge::power, "power_watts", MetricKind::gauge, "Power"},
    {GpuGauge::sm_clock, "sm_clock_hertz", MetricKind::gauge, "SM clock"},
    {GpuGauge::memory_clock, "memory_clock_hertz", MetricKind::gauge, "Memory clock"},
    {GpuGauge::temperature, "temperature_celsius", MetricKind::gauge, "Temperature"},
});
static_assert(is_in_order(gpu_gauge_table));

struct SiteGpuProcess {
  int pid = 0;
  std::string name;
  Statistic utilization_percent;
  Statistic memory_utilization_percent;
  Statistic memory_bytes;
};

struct SiteGpu {
  std::string uuid;
  std::string model;
  int index = 0;
  bool is_shared = false;
  Figure memory_total_bytes;
  double counted_seconds = 0;  // which the energy and the events cover
  Figure energy_joules;
  MetricArray<GpuGauge, gpu_gauge_table.size(), Statistic> gauges;
  GpuEvents events;
  std::vector<XidError> xid_errors;
  Figure process_count;
  std::vector<SiteGpuProcess> processes;  // the first few of them
};

// What jobperfd has measured of one job on one node. docs/site.md describes its file.
struct SiteReport {
  LocalJob job;
  std::string node;
  double start_time = 0;
  double end_time = 0;  // while the job runs, that of the latest sample
  std::string ending;   // how its end became known; empty while it runs
  double sampled_seconds = 0;
  double totals_time = 0;    // when they were last read
  bool is_complete = false;  // that was after its last process had ended
  std::string method;
  bool cpu_is_from_cgroup = false;
  bool memory_is_from_cgroup = false;
  PerMetric<Figure> values;  // totals, peaks, and the latest reading of each gauge
  Statistic cores;
  Statistic memory_bytes;
  Listing<SiteGpu> gpus;  // its reason may be for only some of them

  double run_seconds() const { return end_time - start_time; }
  // Whether that much leaves out enough of the run to matter.
  bool falls_short(double seconds) const;
  bool has_gaps() const { return falls_short(sampled_seconds); }
};

inline constexpr const char* never_sampled = "jobperfd took no sample of it";

// Its CPU and memory figures.
void set_host_absent(const std::string& reason, SiteReport& report);

// With every figure absent.
SiteReport unsampled_report(LocalJob job, std::string node, double start_time);

}  // namespace jobperf
