#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/figure.hpp"
#include "model/job.hpp"
#include "model/need.hpp"
#include "model/node_detail.hpp"
#include "model/timeline.hpp"
#include "model/units.hpp"

namespace jobperf {

struct GpuReport {
  GpuSample latest;   // with the energy since measuring began
  std::string label;  // where the UUID is not known
  Figure utilization_mean_percent;
  Figure utilization_peak_percent;
  Figure memory_peak_bytes;
};

struct NodeReport {
  NodeAllocation allocation;
  NodeStatus status = NodeStatus::unsampled;
  std::string reason;
  std::optional<NodeSources> sources;
  std::optional<double> sample_time;
  PerMetric<Figure> values;  // totals since the job began, or the latest reading
  PerMetric<Figure> rates;   // of counters, between the latest two readings
  PerMetric<Figure> means;   // of gauges, over the time measured
  Figure cores_mean;
  bool saw_the_end = false;  // its sampler has said goodbye
  bool took_memory_from_accounting = false;
  Listing<GpuReport> gpus;  // its reason may be for only some of them
  std::vector<Process> processes;
  std::optional<double> processes_time;
  std::optional<double> detail_time;  // if those are all of them, and these are known:
  std::vector<CpuLoad> cpus;
};

// Over the time measured.
struct GpuUsage {
  Figure busy_mean;  // in GPUs
  Figure utilization_mean_percent;
  Figure utilization_peak_percent;
  Figure memory_peak_bytes;  // each GPU's own peak, added up
  Figure memory_percent;
  Figure energy_joules;
};

// Totals for a job.
struct Usage {
  Figure walltime_seconds;
  Figure cpu_seconds;
  Figure cpu_span_seconds;  // the part of the walltime that they cover
  Figure cores_mean;
  Figure cores_now;
  Figure memory_bytes;
  Figure memory_peak_bytes;
  Figure memory_peak_lower_bytes;
  Figure memory_peak_upper_bytes;
  Figure read_bytes;
  Figure written_bytes;
  Figure oom_kills;
  GpuUsage gpus;
  MeasuredBy cpu_source = MeasuredBy::accounting;
  MeasuredBy memory_source = MeasuredBy::accounting;
  std::optional<double> measured_since;
  bool upper_bound_is_accounted = false;
  bool has_gaps = false;    // jobperfd missed a part of the run, or of a GPU's
  bool incomplete = false;  // a node or part is missing from the totals

  // What other tools would call the peak.
  Figure largest_step_bytes;
  Figure largest_task_sweep_bytes;
};

// Percentages of the request.
struct Efficiency {
  Figure walltime;
  Figure cpu;
  Figure cpu_of_asked;
  Figure memory;
};

enum class Severity : std::uint8_t { note, warning };

struct Finding {
  std::string id;
  Severity severity = Severity::note;
  std::string message;  // what was seen, then what to do
};

// A stretch of the run with needs of its own.
struct Phase {
  double start_time = 0;
  double end_time = 0;
  double cores = 0;
  double memory_bytes = 0;  // at its highest
  Figure gpu_percent;
};

// For each run; negative where it takes more. What is reserved is the request times the time limit.
struct Savings {
  double core_hours = 0;
  double gpu_hours = 0;
  double memory_bytes = 0;
  double reserved_core_hours = 0;
  double reserved_gpu_hours = 0;
};

// What one run should ask for next time.
struct Suggestion {
  size_t runs = 1;  // on which it rests
  Resources before;
  Figure run_seconds;
  std::string provisional;  // why it may be wrong
  std::vector<std::string> remarks;
  Need need;
  Directives directives;

  Savings savings() const;
  std::vector<std::string> all_remarks() const;
};

struct RecordingFacts {
  double samples = 0;
  double interval_seconds = 0;
  double first_time = 0;
  double last_time = 0;
};

enum class OverviewKind : std::uint8_t { cores, memory, io, gpu_utilization, gpu_memory };

// A figure of the whole job in equal parts of the recorded time, and empty in gaps.
struct OverviewRow {
  OverviewKind kind = OverviewKind::cores;
  std::vector<std::optional<double>> values;
};

struct Report {
  double time = 0;
  Job job;  // for an array or heterogeneous job, the whole
  JobKind kind = JobKind::single;
  Usage used;
  Efficiency efficiency;
  std::vector<NodeReport> nodes;
  std::vector<Report> parts;
  std::map<std::string, double> part_states;  // how many tasks or components are in each
  std::vector<Report> earlier_attempts;
  Figure core_seconds_all_attempts;
  std::vector<std::string> notes;
  std::vector<Bucket> profile;
  bool shows_processes = false;
  bool is_judged = false;  // it has run long enough for all rules
  std::vector<Phase> phases;
  std::vector<Finding> findings;
  std::optional<Suggestion> suggestion;
  std::optional<RecordingFacts> recording;
  std::vector<OverviewRow> overview;
};

inline MeasuredBy least_exact(const std::vector<NodeReport>& nodes, MeasuredBy NodeSources::* source) {
  MeasuredBy least = MeasuredBy::cgroup;
  for (const auto& node : nodes) {
    if (node.sources) least = std::max(least, *node.sources.*source);
  }
  return least;
}

// Whether the job had run for a while before its first sample.
inline bool attached_late(const Report& report) {
  constexpr double late_seconds = 3;
  return report.used.measured_since > report.job.start_time.value_or(0) + late_seconds;
}

// Whether the bounds of a measured peak lie so far apart that the figure between them is only an estimate.
inline bool peak_is_uncertain(const Usage& used) {
  return (used.measured_since || used.memory_source != MeasuredBy::accounting) &&
         used.memory_peak_lower_bytes && used.memory_peak_upper_bytes &&
         are_far_apart(*used.memory_peak_lower_bytes, *used.memory_peak_upper_bytes);
}

// Figures and notes; findings and a suggestion are added apart. `others` may hold those of earlier attempts.
Report build_report(Job job, const Timeline& timeline, double now, const Timelines& others = {});
Report build_report(const JobSet& set, const Timelines& timelines, double now);

// For the nodes of running jobs that have any.
void add_details(const JobDetails& details, Report& report);

}  // namespace jobperf
