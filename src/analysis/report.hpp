#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/rules/table.hpp"
#include "analysis/why.hpp"
#include "model/evidence.hpp"
#include "model/need.hpp"
#include "model/node_detail.hpp"

// The one account of a job. Front ends only draw it.
namespace jobperf {

struct NodeReport {
  NodeAllocation allocation;
  NodeStatus status = NodeStatus::unsampled;
  std::string reason;
  std::string method;
  std::optional<double> sample_time;
  PerMetric<Figure> values;  // totals since the job began, or the latest reading
  PerMetric<Figure> rates;   // of counters, between the latest two readings
  PerMetric<Figure> means;   // of gauges, over the time measured
  Figure cores_mean;
  double cpu_coverage = 0;
  double memory_coverage = 0;
  Figure memory_mark_bytes;  // the high-water mark when it was last read, which includes page cache
  bool saw_the_end = false;  // its sampler has said goodbye
  Listing<GpuReport> gpus;   // its reason may be for only some of them
  std::vector<Process> processes;
  std::optional<double> processes_time;
  std::optional<double> detail_time;  // set where `processes` lists all of them, and `cpus` is known
  std::vector<CpuLoad> cpus;
  ProgramList programs;
  SharedActivity activity;  // of the latest look, or null
};

struct GpuUsage : GpuTotals {
  Figure busy_mean;  // in GPUs
  Figure memory_percent;
};

// What a job used.
struct Usage {
  Figure walltime_seconds;
  Totals totals;
  GpuUsage gpus;
  Figure cpu_span_seconds;  // the part of the walltime that the CPU time covers
  Figure cpu_user_seconds;
  Figure cpu_system_seconds;
  Figure cores_mean;
  Figure cores_now;
  Figure busiest_cores;  // from the site's reports, which have no profile
  Figure memory_bytes;
  // The first and the last sample. jobperfd's and jobstats' summaries have neither.
  std::optional<double> measured_since;
  double measured_until = 0;
  double sampled_coverage = 0;  // the share of the run that samples, by anyone, cover
  bool incomplete = false;      // a node, a part or a stretch of time is missing from the CPU time or memory
  // What other tools would call the peak.
  Figure largest_step_bytes;
  Figure largest_task_sweep_bytes;

  // An unknown one for a metric that nobody measured.
  const Total& operator[](Metric metric) const;
  const Total& cpu() const { return (*this)[Metric::cpu]; }
  const Total& memory_peak() const { return (*this)[Metric::memory_peak]; }
};

// What a job held, times the seconds for which it did. It allows for resizes.
struct Held {
  Figure node_seconds;
  Figure core_seconds;
  Figure gpu_seconds;
  Figure byte_seconds;
};

// Percentages of the request.
struct Efficiency {
  Figure walltime;
  Figure cpu;
  Figure cpu_of_asked;
  Figure memory;
};

struct Finding {
  Level level = Level::note;  // or warning
  std::string message;        // what was seen, then what to do
  Rule rule{};
  std::string seen;  // the start of the message, where what to do follows from the suggested request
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
  MemoryBasis memory_basis = MemoryBasis::kept;
  std::string memory_reason;  // the basis, in words
  std::vector<std::string> remarks;
  Need need;
  Directives directives;
  bool is_worth_showing = false;  // in a report, where nobody has asked for advice

  // The new request as a factor of the old one; empty unless both are known.
  std::optional<double> change_of(Figure Resources::* amount) const;

  Savings savings() const;
  std::vector<std::string> all_remarks() const;
};

// Some of an array's tasks.
struct TaskList {
  size_t count = 0;
  std::vector<std::string> options;   // one for each submission that it takes to run just these
  std::vector<std::string> commands;  // the same, with what they should ask for, and SCRIPT for the script
};

struct TaskRequest {
  TaskList tasks;
  Suggestion suggestion;
};

struct ArrayAdvice {
  TaskList failed;
  // For the usual tasks and for the others, where a few need far more; else empty.
  std::vector<TaskRequest> requests;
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
  Figure gpus;  // that it held; accounting counts them only where it is told to, and jobperfd may know better
  Held held;
  Usage used;
  Efficiency efficiency;
  std::vector<NodeReport> nodes;
  std::vector<Report> parts;
  std::map<std::string, double> part_states;  // how many tasks or components are in each
  std::vector<Report> earlier_attempts;
  Figure core_seconds_all_attempts;
  std::vector<std::string> notes;
  std::vector<Bucket> profile;
  std::optional<RecordingFacts> recording;
  Custody custody = Custody::nobody;
  std::vector<OverviewRow> overview;
  bool shows_processes = false;
  std::vector<Program> programs;   // in the order in which they began
  std::shared_ptr<const Why> why;  // null without a look; a heterogeneous job shares one with its parts

  // What judging adds.
  std::optional<PartitionLimits> partition_limits;  // asked only where advice depends on them
  bool is_judged = false;                           // it has run long enough for all rules
  std::vector<Phase> phases;
  std::vector<Finding> findings;
  Verdict verdict;
  Tones tones;
  std::optional<Suggestion> suggestion;
  std::optional<ArrayAdvice> array_advice;
};

// Whether the bounds of a sampled peak lie so far apart that the figure between them is only an estimate.
bool peak_is_uncertain(const Report& report);

// The figures and notes of a job with all its parts and attempts. Findings and a verdict are added apart.
Report build_report(const JobSet& set, const Gather& gather, double now);

// For the nodes of running jobs that have any.
void add_details(const JobDetails& details, Report& report);

}  // namespace jobperf
