#pragma once

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "model/job.hpp"

// Arithmetic on the steps that accounting lists.
namespace jobperf {

using StepList = std::vector<const Step*>;
using StepBytes = std::function<Figure(const Step&)>;

StepList list_of(const std::vector<Step>& steps);

// Accounting keeps a peak for each step but none for the job. This is the largest sum over steps that ran at
// one time (start <= t < end), absent if no step has a figure. Steps come in the order in which they started.
Figure sweep_memory(const StepList& steps, const StepBytes& bytes_of);

Figure step_peak(const Step& step);
// As if every task were the largest.
Figure largest_task_times_tasks(const Step& step);
// The most that one of the step's nodes can have held.
Figure busiest_node_share(const Step& step);

// Nodes that took part in the same steps share one group, so that what follows from those is worked out once.
class StepsByNode {
 public:
  explicit StepsByNode(const StepList& steps);

  // The first is empty, for the nodes without a step.
  const std::vector<StepList>& groups() const { return groups_; }
  size_t group_of(std::string_view node) const;

 private:
  std::vector<StepList> groups_{1};
  std::map<std::string_view, size_t> groups_of_nodes_;
};

// Whether accounting lacks what the step used, or some of it.
bool lost_its_usage(const Step& step, const Job& job);
// False for a step that took too little CPU time to have filled any memory, as `sleep` and `srun` do.
bool may_have_worked(const Step& step, const Job& job);
// It may have worked, and accounting has no reading of its memory, or only that of its first instant.
bool ran_between_polls(const Step& step, const Job& job);

}  // namespace jobperf
