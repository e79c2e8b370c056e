#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/activity.hpp"

// What a look at all of a job's nodes comes to.
namespace jobperf {

struct LookedNode {
  std::string name;
  SharedActivity activity;
  double cores = 0;        // that the job may keep busy there
  double asked_cores = 0;  // fewer, where the scheduler has rounded the request up
};

struct LookedProcess {
  const LookedNode* node;
  const ProcessActivity* activity;

  // What takes most of its time, and the function, MPI call or file that goes with that.
  Doing doing() const;
  std::string_view call() const;
};

// Processes that do the same.
struct ProcessGroup {
  std::string text;  // "ranks 1-63 wait in MPI_Barrier"
  TimeSplit time;
  size_t count = 0;
};

struct Cause {
  std::string_view id;
  std::string_view title;
  std::vector<int> ranks;  // those at fault, if it is not all
  std::string evidence;
  std::string remedy;
  double weight = 0;  // about the share of the job's time that it costs
};

// It is not copied, since `processes` points into `nodes`.
struct Why {
  Why() = default;
  Why(const Why&) = delete;
  Why& operator=(const Why&) = delete;
  ~Why() = default;

  double end_time = 0;
  double seconds = 0;
  bool has_stacks = false;
  bool saw_every_node = false;
  TimeSplit time;
  std::vector<LookedNode> nodes;
  std::vector<LookedProcess> processes;  // ranks first, in their order
  std::vector<ProcessGroup> groups;      // the largest first
  std::vector<Cause> causes;             // the weightiest first
  std::vector<std::string> notes;        // on what could not be seen

  bool found_a_hang() const { return !causes.empty() && causes.front().id == "hang"; }
};

// From the latest look at those of the job's nodes; null if there was none. A node's cores are 0 where
// nothing was requested. `has_gpus` says that the work may be on GPUs.
std::shared_ptr<const Why> explain(std::vector<LookedNode> nodes, bool has_gpus);

// Sorted, and each once.
std::vector<int> ranks_of(const std::vector<LookedProcess>& processes);
// "rank 3", "ranks 0-2,5", "sort" or "4 python3 processes".
std::string subject_of(const std::vector<LookedProcess>& processes);
// "rank 0 computes in solve; ranks 1-63 wait in MPI_Barrier", in parts.
std::vector<ProcessGroup> group_processes(const std::vector<LookedProcess>& processes);

}  // namespace jobperf
