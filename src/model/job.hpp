#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/figure.hpp"
#include "model/sample.hpp"

namespace jobperf {

// Totals for a job.
struct Resources {
  Figure nodes;
  Figure cores;
  Figure memory_bytes;
  Figure gpus;
  Figure walltime_seconds;
};

struct NodeAllocation {
  std::string name;
  Figure cores;
  Figure memory_bytes;
  int gpus = 0;
};

// What a job held before it gained or lost nodes.
struct EarlierSize {
  double until_time = 0;
  Resources held;
  std::vector<NodeAllocation> nodes;
};

struct JobstatsGpu {
  std::string label;
  Figure utilization_mean_percent;
  Figure memory_peak_bytes;
  Figure memory_total_bytes;
};

// What Princeton's jobstats has left of one node in the scheduler's record of an ended job.
struct JobstatsNode {
  NodeAllocation allocation;
  Figure cpu_seconds;
  Figure memory_peak_bytes;
  std::vector<JobstatsGpu> gpus;
};

// What the scheduler's accounting holds for one step.
struct Step {
  std::string id;
  std::string name;
  std::string state;
  double tasks = 1;
  Figure cores;
  // Shared, since thousands of steps may each span thousands of nodes.
  std::shared_ptr<const std::vector<std::string>> nodes = std::make_shared<std::vector<std::string>>();
  bool spans_job = false;  // the batch script, say: it runs beside every other step
  std::optional<double> start_time;
  std::optional<double> end_time;
  Figure cpu_seconds;
  Figure memory_peak_bytes;  // all tasks together
  Figure largest_task_bytes;
  bool has_unread_tasks = false;  // the memory of some reads zero, and they are taken to be like the largest
  Figure read_bytes;
  Figure written_bytes;
  Figure gpu_utilization_peak_percent;  // added up over its tasks
  Figure gpu_memory_peak_bytes;

  double node_count() const { return nodes->empty() ? 1 : static_cast<double>(nodes->size()); }
  std::optional<double> seconds() const {
    return start_time && end_time ? std::optional(*end_time - *start_time) : std::nullopt;
  }
};

// What a job's partition or queue gives unasked, and at most.
struct PartitionLimits {
  Figure default_core_memory_bytes;
  Figure default_node_memory_bytes;
  Figure default_gpu_memory_bytes;
  Figure node_cores;                // of the job's kind of node
  bool gives_whole_nodes = false;   // to every job
  bool has_uncounted_gpus = false;  // which accounting does not record for any job
  std::optional<double> accounting_poll_seconds;
  Figure most_core_memory_bytes;  // a job that asks for more is given more cores
  Figure most_node_memory_bytes;
  Figure most_memory_bytes;
  Figure most_walltime_seconds;
};

inline constexpr const char* command_engine = "local";

// From this share of the request on, it matters whether accounting counts page cache.
inline constexpr double cache_matters_percent = 80;

// One attempt at one job, array task or heterogeneous component, as its scheduler describes it. Nothing that
// is measured changes it.
struct Job {
  std::string id;
  std::string raw_id;
  std::string cluster;
  std::string engine;
  std::string name;
  std::string comment;  // only from accounting, and only where the site stores it
  std::string user;
  std::optional<std::int64_t> uid;
  std::string group;
  std::string account;
  std::string partition;
  std::string state;   // Slurm's words on every engine
  std::string reason;  // why it waits, or who cancelled it
  int attempt = 1;
  double task_count = 1;  // above 1 for a range of array tasks that have not started
  std::optional<int> exit_code;
  std::optional<int> exit_signal;
  std::string exceeded_limit;  // "cput", "vmem" or "ncpus", where PBS killed it for one of those
  Figure exceeded_amount;      // that this limit allowed; without one, the memory of a step killed at its own
  bool reached_memory_limit = false;  // by page cache or with a kill; PBS's cgroup hook does not tell which

  std::optional<double> submit_time;
  std::optional<double> start_time;
  std::optional<double> expected_start_time;
  std::optional<double> end_time;
  Figure elapsed_seconds;  // as of observed_time, without time spent suspended
  double observed_time = 0;

  Resources requested;  // what was allocated, or will be
  Figure cores_asked;   // fewer than allocated where the scheduler rounds up to whole cores or nodes
  bool memory_is_per_core = false;
  bool memory_is_per_gpu = false;
  Figure memory_cores;  // by which an amount for each core is multiplied; it may be fewer than were allocated
  Figure tasks;         // or ranks, that it asked for
  bool is_exclusive = false;
  bool is_interactive = false;  // it has no batch script
  std::string layout;           // how it asked for its nodes or GPUs, in the scheduler's words
  bool shares_gpus = false;     // it holds shards or a part of MPS, not whole GPUs
  Figure gpu_shards;            // how many, where the scheduler says
  Figure gpu_mps;               // the same for its MPS units
  std::vector<NodeAllocation> nodes;
  std::vector<EarlierSize> earlier_sizes;  // oldest first; `requested` and `nodes` are its last size
  std::vector<JobstatsNode> jobstats;

  std::vector<Step> steps;
  Figure cpu_seconds;             // the scheduler's own total; its reason says why there are no steps
  bool accounting_lags = false;   // it has ended, and its last figures are still on their way
  Figure accounted_seconds;       // the run time that a running job's figures cover, where they lag behind
  std::string accounting_caveat;  // a note, for a report that rests on those figures
  // The cluster's settings cost a question more, so these are asked only where they matter.
  std::optional<bool> accounting_counts_cache;
  bool accounting_counts_pages_once = false;  // and not once for each process that shares them
  std::optional<double> accounting_poll_seconds;
  bool memory_limit_is_enforced = false;  // by the kernel
  std::vector<std::string> notes;         // what a reader must know to trust the figures
  std::vector<Job> earlier_attempts;

  // An id alone is no key: ids wrap around, and a requeued job keeps its id.
  std::string key() const;
  std::vector<std::string> node_names() const;
  // One that `jobperf run` measured, which no scheduler knows.
  bool is_command() const { return engine == command_engine; }
  bool has_started() const { return start_time.has_value(); }
  bool is_running() const { return state == "RUNNING"; }
  bool has_ended() const;
  // Both are false for a job that exceeded another limit, which its state does not tell apart.
  bool ran_out_of_memory() const;
  bool ran_out_of_time() const { return state == "TIMEOUT" && exceeded_limit.empty(); }
  // Slurm's backfill gives a job without a limit one of 365 days.
  bool has_time_limit() const { return requested.walltime_seconds.value_or(365 * 86400) < 365 * 86400; }
  // The scheduler has nothing more to say of it.
  bool is_settled() const { return has_ended() && state != "UNKNOWN" && !accounting_lags; }
};

bool is_final_state(std::string_view state);

enum class JobKind : std::uint8_t { single, array, heterogeneous };

// Everything that one id names.
struct JobSet {
  std::string id;
  JobKind kind = JobKind::single;
  std::vector<Job> jobs;
};

}  // namespace jobperf
