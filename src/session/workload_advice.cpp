#include "session/workload_advice.hpp"

#include <algorithm>
#include <map>

#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "analysis/workload_request.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/dialect.hpp"
#include "session/judge.hpp"

namespace jobperf {
namespace {

// In units of the amount times hours. A run that was killed would have gone on, so it saves nothing.
double hours_saved(const std::vector<const Report*>& runs, Figure Resources::* amount,
                   const Resources& after) {
  double saved = 0;
  for (const Report* run : runs) {
    const Figure& had = run->job.requested.*amount;
    if (had && after.*amount && !lacked_memory(*run))
      saved += (*had - *(after.*amount)) * run->used.walltime_seconds.value_or(0) / 3600;
  }
  return saved;
}

// Such as a rule that works its request out from the size of its input.
bool own_amounts_fit_better(const std::vector<const Report*>& runs, const Suggestion& suggestion) {
  const auto was_tight = [](const Report* run) {
    constexpr double tight_percent = 80;
    return lacked_memory(*run) || run->efficiency.memory.value_or(0) > tight_percent;
  };
  const auto had_as_much = [&](const Report* run) {
    return run->job.requested.memory_bytes.value_or(0) >=
           suggestion.directives.totals.memory_bytes.value_or(0);
  };
  const auto amounts = std::ranges::minmax(
      runs, {}, [](const Report* run) { return run->job.requested.memory_bytes.value_or(0); });
  const bool differ_much = amounts.max->job.requested.memory_bytes.value_or(0) >=
                           2 * amounts.min->job.requested.memory_bytes.value_or(0);
  return differ_much && std::ranges::none_of(runs, was_tight) && std::ranges::any_of(runs, had_as_much) &&
         hours_saved(runs, &Resources::memory_bytes, suggestion.directives.totals) < 0;
}

bool differ_in(Figure Resources::* amount, const std::vector<const Report*>& runs) {
  const auto of = [&](const Report* run) { return (run->job.requested.*amount).value_or(0); };
  return std::ranges::count(runs, of(runs.front()), of) != std::ssize(runs);
}

void add_caveats(const std::vector<const Report*>& jobs, const std::vector<const Report*>& runs,
                 WorkloadAdvice& advice) {
  Suggestion& suggestion = advice.suggestion.value();
  const Workload& workload = advice.workload;
  if (differ_in(&Resources::cores, runs)) {
    suggestion.provisional = "the runs had different numbers of cores, and it is for those with " +
                             counted(suggestion.before.cores.value_or(0), "core");
  }
  if (!std::ranges::all_of(jobs, [](const Report* job) { return job->job.has_ended(); }))
    suggestion.provisional = "some of its jobs have not ended";
  // The filters may have let only some of the tasks pass, so they are not listed here.
  if (workload.name.kind == WorkloadKind::array && (workload.failed > 0 || !usual_tasks(jobs).empty())) {
    suggestion.remarks.push_back(
        "Some tasks failed, or need far more than the rest. For their lists: jobperf advise " +
        shell_word(workload.name.array_id));
  }
}

std::string why_no_request(const Workload& workload, const std::vector<const Report*>& runs) {
  if (runs.empty()) return "none of its jobs has run, so nothing is known of its needs";
  if (!has_directives(runs.front()->job)) return "a command outside a scheduler has no request to improve";
  const bool has_memory_per_core =
      std::ranges::any_of(runs, [](const Report* run) { return run->job.memory_is_per_core; });
  if (differ_in(&Resources::nodes, runs) || differ_in(&Resources::gpus, runs) ||
      (has_memory_per_core && differ_in(&Resources::cores, runs)))
    return "its runs differ in their nodes, cores or GPUs. Choose those of one size with --name or --since, "
           "or see 'jobperf compare'";
  if (workload.name.kind != WorkloadKind::unnamed) return "";
  return "their name says nothing of their work. Give each kind of job a name, or name the jobs themselves, "
         "as "
         "in 'jobperf advise 123 124'";
}

}  // namespace

WorkloadAdvice advise_workload(const std::vector<const Report*>& jobs, const Thresholds& limits) {
  WorkloadAdvice advice{.workload = {.name = workload_of(jobs.front()->job)}};
  std::vector<const Report*> runs;
  for (const Report* job : jobs) {
    advice.workload.add(*job);
    advice.held_gib_hours += job->held.byte_seconds.value_or(0) / gib / 3600;
    if (job->job.has_started()) runs.push_back(job);
  }
  advice.why_none = why_no_request(advice.workload, runs);
  if (!advice.why_none.empty()) return advice;

  const auto telling = telling_runs(runs);
  Suggestion& suggestion = advice.suggestion.emplace(suggest_for_workload(runs, telling, limits));
  add_caveats(jobs, runs, advice);
  add_directives(telling, suggestion);
  if (suggestion.memory_basis != MemoryBasis::kept && own_amounts_fit_better(runs, suggestion)) {
    keep_memory("the runs ask for different amounts, which waste less than one for all would", suggestion);
    add_directives(telling, suggestion);
  }
  const Resources& after = suggestion.directives.totals;
  advice.sets_memory = suggestion.memory_basis != MemoryBasis::kept;
  advice.sets_cores = suggestion.need.cores && after.cores != suggestion.before.cores;
  advice.sets_time = after.walltime_seconds && (suggestion.need.walltime_seconds ||
                                                after.walltime_seconds != suggestion.before.walltime_seconds);
  advice.memory_is_per_core = latest_run(telling).job.memory_is_per_core;
  if (advice.sets_memory) advice.saved_gib_hours = hours_saved(runs, &Resources::memory_bytes, after) / gib;
  if (advice.sets_cores) advice.saved_core_hours = hours_saved(runs, &Resources::cores, after);
  return advice;
}

std::vector<WorkloadAdvice> advise_workloads(const std::vector<const Report*>& jobs,
                                             const Thresholds& limits) {
  std::map<WorkloadName, std::vector<const Report*>> by_name;
  for (const Report* job : jobs) by_name[workload_of(job->job)].push_back(job);
  std::vector<WorkloadAdvice> all;
  all.reserve(by_name.size());
  for (const auto& [name, own] : by_name) all.push_back(advise_workload(own, limits));
  std::ranges::stable_sort(all, std::greater(), &WorkloadAdvice::saved_gib_hours);
  return all;
}

}  // namespace jobperf
