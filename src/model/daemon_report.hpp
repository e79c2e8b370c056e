#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "model/gpu_health.hpp"
#include "model/local_job.hpp"
#include "model/sketch.hpp"
#include "model/timeline.hpp"

namespace jobperf {

inline constexpr const char* never_sampled = "jobperfd took no sample of it";

// A gauge's series with its latest reading, which has the reason if there are no readings.
struct Gauge {
  Series series;
  Figure latest = Absent{never_sampled};

  void add(const Figure& value, double seconds);
  Figure mean() const;
  Figure lowest() const { return if_read(series.lowest().value_or(0)); }
  Figure highest() const { return if_read(series.highest()); }
  Figure if_read(double value) const;
};

struct GpuProcessUsage {
  int pid = 0;
  std::string name;
  Gauge utilization_percent;
  Gauge memory_utilization_percent;
  Gauge memory_bytes;
};

// What jobperfd keeps of a GPU beyond the metric table.
struct GpuDetails {
  int index = 0;
  double counted_seconds = 0;  // the time that the energy and the events cover
  Gauge memory_utilization_percent;
  GpuEvents events;  // since the job began
  std::vector<XidError> xid_errors;
  Figure process_count = Absent{never_sampled};
  std::vector<GpuProcessUsage> processes;  // only the first few
  Sketch utilization_timeline;
  Sketch memory_timeline;
};

// What jobperfd has measured of one job on one node. docs/site.md describes its file.
struct DaemonReport {
  LocalJob job;
  std::string node;
  double start_time = 0;
  double end_time = 0;  // without an epilog, when the job was last seen; it may have run for longer
  std::string ending;   // how its end became known; empty while it runs
  double sampled_seconds = 0;
  double totals_time = 0;    // when the totals were last read
  bool is_complete = false;  // the totals hold every step that was seen, to its end
  NodeTimeline measured;     // without sources if no process was seen, and then its `reason` says why
  Gauge cores_used;
  std::map<std::string, GpuDetails> gpu_details;  // by UUID
  // Where no step lasts as long as the job, a brief one can come and go between two looks.
  bool may_lack_steps = false;
  std::vector<std::string> seen_steps;  // of such a job
  Sketch cores_timeline;
  Sketch memory_timeline;
  Figure stored_busiest_cores;  // the database keeps this in the timeline's place

  // In the busiest part of its timeline, if that has enough parts and covers the whole run.
  Figure busiest_cores() const;
  bool is_surely_complete() const { return is_complete && !may_lack_steps; }
  double run_seconds() const { return end_time - start_time; }
  // Whether that many seconds leave out enough of the run to matter.
  bool falls_short(double seconds) const;
  bool has_gaps() const { return falls_short(sampled_seconds); }

  // A counter's total, a high-water mark, or a gauge's latest sample.
  Figure value(Metric metric) const;
  Gauge memory() const { return {measured.series[Metric::memory], value(Metric::memory)}; }
  const GpuDetails& details_of(const GpuTimeline& gpu) const;
  double counted_seconds(const GpuTimeline& gpu) const { return details_of(gpu).counted_seconds; }
};

// The last value that could be read, however long ago.
inline Figure last_known(const GpuTimeline& gpu, GpuMetric metric) {
  return {gpu.series[metric].latest(), gpu.latest.values[metric].reason()};
}

// Calls visit(name, label, series, latest) for the GPU gauges of a report. They are also SQL columns, so the
// list does not grow with the metric table.
void each_reported_gauge(auto& gpu, auto& details, const auto& visit) {
  const auto row = [&](GpuMetric metric, const char* label) {
    visit(gpu_metric_table.at(static_cast<std::size_t>(metric)).name, label, gpu.series[metric],
          gpu.latest.values[metric]);
  };
  row(GpuMetric::utilization, "SM utilisation");
  row(GpuMetric::memory, "Memory used");
  visit("memory_utilization_percent", "Memory utilisation", details.memory_utilization_percent.series,
        details.memory_utilization_percent.latest);
  row(GpuMetric::power, "Power");
  row(GpuMetric::sm_clock, "SM clock");
  row(GpuMetric::memory_clock, "Memory clock");
  row(GpuMetric::temperature, "Temperature");
}

// With every figure absent.
DaemonReport unsampled_report(LocalJob job, std::string node, double start_time);

}  // namespace jobperf
