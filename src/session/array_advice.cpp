#include "session/array_advice.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "analysis/workload_request.hpp"
#include "scheduler/array_tasks.hpp"
#include "session/judge.hpp"

namespace jobperf {
namespace {

// The amounts go on the command line, so that one unchanged script serves every list.
TaskList list_of_tasks(const std::vector<const Report*>& tasks, const Directives& directives) {
  if (tasks.empty()) return {};
  TaskIndices indices;
  for (const Report* task : tasks) indices.merge(task_indices(task->job));
  const Job& job = tasks.front()->job;
  TaskList list{indices.size(), array_options(job, indices)};
  for (const auto& option : list.options) list.commands.push_back(submit_line(job, option, directives.lines));
  return list;
}

bool is_far_smaller(const Suggestion& one, const Suggestion& other) {
  return std::ranges::any_of(
      std::array{&Resources::memory_bytes, &Resources::walltime_seconds}, [&](auto amount) {
        return ratio(one.directives.totals.*amount, other.directives.totals.*amount).value_or(1) <= 0.5;
      });
}

}  // namespace

ArrayAdvice advise_array(const Report& array, const Thresholds& limits, std::string_view script) {
  std::vector<const Report*> tasks;
  tasks.reserve(array.parts.size());
  for (const auto& task : array.parts) tasks.push_back(&task);
  auto failed = tasks;
  std::erase_if(failed, [](const Report* task) {
    const Job& job = task->job;
    return !job.has_ended() || job.state == "COMPLETED" || job.state == "UNKNOWN";
  });
  const auto usual = usual_tasks(tasks);
  if (usual.empty() && failed.empty()) return {};

  bool suits_the_script = true;
  const auto request_for = [&](const std::vector<const Report*>& runs, bool may_cut_time) {
    Suggestion suggestion = suggest(runs, limits, java_heap_in(script));
    if (!may_cut_time) keep_time(suggestion);
    Suggestion in_script = suggestion;
    add_directives(runs, suggestion);
    if (script.empty()) return suggestion;
    add_directives(runs, in_script, script);
    for (const auto amount : {&Resources::memory_bytes, &Resources::walltime_seconds, &Resources::cores})
      suits_the_script =
          suits_the_script && in_script.directives.totals.*amount == suggestion.directives.totals.*amount;
    return suggestion;
  };
  Suggestion for_all = request_for(runs_of(array), failed.empty());
  const bool needs_more = suits_the_script && std::ranges::any_of(failed, [](const Report* task) {
                            return lacked_memory(*task) || lacked_time(*task);
                          });
  ArrayAdvice advice{.failed = list_of_tasks(failed, needs_more ? for_all.directives : Directives())};
  if (usual.empty()) return advice;
  Suggestion for_usual = request_for(usual, true);
  if (!suits_the_script || !is_far_smaller(for_usual, for_all)) return advice;
  const std::set is_usual(usual.begin(), usual.end());
  std::erase_if(tasks, [&](const Report* task) { return is_usual.contains(task); });
  advice.requests = {{list_of_tasks(usual, for_usual.directives), for_usual},
                     {list_of_tasks(tasks, for_all.directives), for_all}};
  return advice;
}

}  // namespace jobperf
