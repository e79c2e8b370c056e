#include "model/steps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "model/units.hpp"

namespace jobperf {

StepList list_of(const std::vector<Step>& steps) {
  StepList list;
  list.reserve(steps.size());
  for (const auto& step : steps) list.push_back(&step);
  return list;
}

Figure sweep_memory(const StepList& steps, const StepBytes& bytes_of) {
  constexpr double for_ever = std::numeric_limits<double>::infinity();
  struct Hold {
    double start;
    double end;
    double bytes;
  };
  Figure peak;
  std::vector<Hold> holds;
  for (const Step* listed : steps) {
    const Step& step = *listed;
    const Figure bytes = bytes_of(step);
    peak.raise_to(bytes);
    if (!bytes) continue;
    holds.push_back(step.spans_job
                        ? Hold{-for_ever, for_ever, *bytes}
                        : Hold{step.start_time.value_or(for_ever), step.end_time.value_or(for_ever), *bytes});
  }

  // Times are whole seconds. The order of starting settles ties, so a step with start = end still counts,
  // beside those that began before it and go on.
  std::ranges::stable_sort(holds, {}, &Hold::start);
  std::multimap<double, double> running;
  double sum = 0;
  for (const auto& hold : holds) {
    while (!running.empty() && running.begin()->first <= hold.start && running.begin()->first != for_ever) {
      sum -= running.begin()->second;
      running.erase(running.begin());
    }
    running.emplace(hold.end, hold.bytes);
    sum += hold.bytes;
    peak.raise_to(sum);
  }
  return peak;
}

Figure step_peak(const Step& step) {
  return step.memory_peak_bytes;
}

Figure largest_task_times_tasks(const Step& step) {
  return step.largest_task_bytes ? Figure(*step.largest_task_bytes * step.tasks) : step.largest_task_bytes;
}

Figure busiest_node_share(const Step& step) {
  if (!step.memory_peak_bytes) return step.memory_peak_bytes;
  const double as_if_all_largest =
      step.largest_task_bytes.value_or(0) * std::ceil(step.tasks / step.node_count());
  const double most = std::max(as_if_all_largest, *step.memory_peak_bytes / step.node_count());
  return step.end_time ? std::min(most, *step.memory_peak_bytes) : most;
}

StepsByNode::StepsByNode(const StepList& steps) {
  using HostLists = std::set<const std::vector<std::string>*>;
  HostLists lists;
  std::map<std::string_view, HostLists> lists_of_nodes;
  for (const Step* step : steps) {
    if (!lists.insert(step->nodes.get()).second) continue;
    for (const auto& name : *step->nodes) lists_of_nodes[name].insert(step->nodes.get());
  }
  std::map<HostLists, size_t> known;
  for (const auto& [name, own_lists] : lists_of_nodes) {
    const auto [entry, is_new] = known.try_emplace(own_lists, groups_.size());
    groups_of_nodes_[name] = entry->second;
    if (!is_new) continue;
    StepList& group = groups_.emplace_back();
    for (const Step* step : steps) {
      if (own_lists.contains(step->nodes.get())) group.push_back(step);
    }
  }
}

size_t StepsByNode::group_of(std::string_view node) const {
  const auto found = groups_of_nodes_.find(node);
  return found == groups_of_nodes_.end() ? 0 : found->second;
}

bool lost_its_usage(const Step& step, const Job& job) {
  if (step.id == "extern") return false;
  // A step that a node's failure cut short has only what the surviving nodes used.
  if (job.state == "NODE_FAIL" && step.end_time >= job.end_time) return true;
  const bool ended_well = step.state == "COMPLETED" && job.earlier_sizes.empty();
  return !step.cpu_seconds && !ended_well && step.seconds().value_or(2) > 1;
}

bool may_have_worked(const Step& step, const Job& job) {
  constexpr double idle_task_seconds = 0.03;
  constexpr double launch_seconds = 0.1;  // that a script spends on each of its steps
  const double launches = step.spans_job ? static_cast<double>(job.steps.size()) - 1 : 0;
  return lost_its_usage(step, job) ||
         step.cpu_seconds.value_or(0) > (step.tasks * idle_task_seconds) + (launches * launch_seconds);
}

bool ran_between_polls(const Step& step, const Job& job) {
  constexpr double default_poll_seconds = 30;
  constexpr double starting_task_bytes = 16 * mib;
  const bool was_polled_once =
      step.seconds() && *step.seconds() < job.accounting_poll_seconds.value_or(default_poll_seconds);
  return may_have_worked(step, job) &&
         (!step.memory_peak_bytes ||
          (was_polled_once && *step.memory_peak_bytes < step.tasks * starting_task_bytes));
}

}  // namespace jobperf
