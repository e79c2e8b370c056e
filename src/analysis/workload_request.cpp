#include "analysis/workload_request.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <string>

#include "analysis/runs.hpp"
#include "analysis/seen_memory.hpp"
#include "analysis/suggestion.hpp"
#include "model/job_id.hpp"

namespace jobperf {
namespace {

using RunList = std::vector<const Report*>;

constexpr double no_limit = std::numeric_limits<double>::infinity();

double peak_of_run(const Report& run) {
  return run.used.memory_peak().estimate.value_or(0);
}

double seconds_of_run(const Report& run) {
  return run.used.walltime_seconds.value_or(0);
}

bool ended_well(const Report* run) {
  return got_to_its_end(*run) && !lacked_memory(*run);
}

// A workflow manager gives a retry the same name, and a task that is resubmitted keeps its index.
std::string retry_key(const Job& job) {
  return job.name + '\n' + job.comment + '\n' + short_id(job.id).substr(parent_id(job.id).size());
}

double memory_limit_of(const Report& run) {
  return run.job.requested.memory_bytes.value_or(0);
}

// It must have got past where the other was stopped, or something else explains that.
bool shows_the_need_of(const Report& retry, const Report& killed) {
  if (!lacked_memory(killed))
    return seconds_of_run(retry) >= killed.job.requested.walltime_seconds.value_or(0);
  const double had = memory_limit_of(killed);
  return had > 0 && memory_limit_of(retry) > had && peak_of_run(retry) >= had &&
         seen_memory(retry).basis != MemoryBasis::kept;
}

// The kills have one name and met one limit. Jobs may all have one name, so each kill takes a retry of its
// own.
const Report* latest_kill_without_retry(RunList kills, RunList retries) {
  std::erase_if(retries, [&](const Report* retry) { return !shows_the_need_of(*retry, *kills.front()); });
  const auto start_of = [](const Report* run) { return run->job.start_time; };
  std::ranges::sort(kills, std::greater(), start_of);
  std::ranges::sort(retries, std::greater(), start_of);
  for (size_t index = 0; index < kills.size(); ++index) {
    if (index >= retries.size() || start_of(retries[index]) < start_of(kills[index])) return kills[index];
  }
  return nullptr;
}

// One for each limit that was met, since the others would ask for the same.
RunList kills_without_retry(const RunList& runs) {
  using Limit = std::pair<bool, double>;
  std::map<std::pair<std::string, Limit>, RunList> kills;
  for (const Report* run : runs) {
    if (lacked_memory(*run)) kills[{retry_key(run->job), {true, memory_limit_of(*run)}}].push_back(run);
    if (!lacked_memory(*run) && lacked_time(*run))
      kills[{retry_key(run->job), {false, run->job.requested.walltime_seconds.value_or(0)}}].push_back(run);
  }
  if (kills.empty()) return {};
  std::map<std::string, RunList> retries;
  for (const Report* run : runs) {
    if (ended_well(run)) retries[retry_key(run->job)].push_back(run);
  }
  std::map<Limit, const Report*> by_limit;
  for (const auto& [key, alike] : kills) {
    const Report* kill = latest_kill_without_retry(alike, retries[key.first]);
    if (kill == nullptr) continue;
    const Report*& latest = by_limit[key.second];
    if (latest == nullptr || latest->job.start_time < kill->job.start_time) latest = kill;
  }
  RunList found;
  for (const auto& [limit, kill] : by_limit) found.push_back(kill);
  return found;
}

// Run times depend on the input and on the day, so they are cut later and by less than those of one job.
void guard_time(const RunList& runs, const RunList& telling, Need& need) {
  constexpr double least_margin = 2;
  double highest_limit = 0;
  double longest = 0;
  std::map<std::string_view, double> seconds_by_job;  // attempts may go on from a checkpoint
  for (const Report* run : runs) {
    const Job& job = run->job;
    highest_limit =
        std::max(highest_limit, job.has_time_limit() ? *job.requested.walltime_seconds : no_limit);
    longest = std::max(longest, seconds_by_job[job.raw_id] += seconds_of_run(*run));
  }
  if (need.fewer_cores_walltime_seconds && highest_limit == no_limit)
    need.fewer_cores_walltime_seconds.reset();
  if (need.fewer_cores_walltime_seconds)
    need.fewer_cores_walltime_seconds = std::max(*need.fewer_cores_walltime_seconds, highest_limit);
  if (!need.walltime_seconds || *need.walltime_seconds > highest_limit) return;
  // The input that ran out of memory may also be the one that takes longest.
  const bool knows_the_longest =
      std::ranges::count_if(runs, ended_well) >= many_runs &&
      std::ranges::none_of(telling, [](const Report* run) { return lacked_memory(*run); });
  if (knows_the_longest) {
    need.walltime_seconds =
        std::clamp(tidy_seconds(longest * least_margin), *need.walltime_seconds, highest_limit);
  } else if (highest_limit != no_limit &&
             std::ranges::any_of(runs, [](const Report* run) { return lacked_time(*run); })) {
    need.walltime_seconds = highest_limit;
  } else {
    need.walltime_seconds.reset();
  }
}

// The lowest value of the highest few, if that is at least twice the highest of the rest.
std::optional<double> start_of_the_few(std::vector<double> values) {
  constexpr size_t tasks_for_each_of_the_few = 4;
  std::ranges::sort(values, std::greater());
  for (size_t few = values.size() / tasks_for_each_of_the_few; few > 0; --few) {
    if (values[few - 1] >= 2 * values[few]) return values[few - 1];
  }
  return std::nullopt;
}

}  // namespace

RunList telling_runs(const RunList& runs) {
  double most_bytes = 0;
  double most_seconds = 0;
  for (const Report* run : runs) {
    if (!ended_well(run)) continue;
    most_bytes = std::max(most_bytes, peak_of_run(*run));
    most_seconds = std::max(most_seconds, seconds_of_run(*run));
  }
  const bool has_completed = std::ranges::any_of(runs, ended_well);
  RunList telling = kills_without_retry(runs);
  for (const Report* run : runs) {
    if (lacked_memory(*run) || lacked_time(*run)) continue;
    if (!has_completed || ended_well(run) || !run->job.exceeded_limit.empty() ||
        has_finding(*run, Rule::memory_growth) || peak_of_run(*run) > most_bytes ||
        seconds_of_run(*run) > most_seconds)
      telling.push_back(run);
  }
  return telling;
}

Suggestion suggest_for_workload(const RunList& runs, const RunList& telling, const Thresholds& limits) {
  Suggestion suggestion = suggest(telling, limits);
  guard_time(runs, telling, suggestion.need);
  if (std::ranges::count_if(runs, ended_well) == 1)
    suggestion.provisional = "only one run has completed, and other inputs may need more";
  suggestion.is_worth_showing = true;
  return suggestion;
}

void keep_time(Suggestion& suggestion) {
  Need& need = suggestion.need;
  const double had = suggestion.before.walltime_seconds.value_or(no_limit);
  for (auto* seconds : {&need.walltime_seconds, &need.fewer_cores_walltime_seconds}) {
    if (seconds->value_or(had) < had) seconds->reset();
  }
}

void keep_time_of_killed_tasks(const Report& report, Suggestion& suggestion) {
  if (report.kind == JobKind::array && std::ranges::any_of(report.parts, was_killed_for_memory))
    keep_time(suggestion);
}

RunList usual_tasks(const RunList& tasks) {
  if (!std::ranges::all_of(tasks, [](const Report* task) { return task->job.has_ended(); })) return {};
  // A task that was stopped is taken to need twice what it had, as its next request is.
  const auto bytes = [](const Report& task) {
    return lacked_memory(task) ? 2 * task.job.requested.memory_bytes.value_or(0) : peak_of_run(task);
  };
  const auto seconds = [](const Report& task) { return seconds_of_run(task) * (lacked_time(task) ? 2 : 1); };
  RunList usual = tasks;
  std::erase_if(usual, [](const Report* task) { return !ended_well(task); });
  // Where no task's memory was seen, it stays as it is for all of them.
  const auto is_unseen = [](const Report* task) { return seen_memory(*task).basis == MemoryBasis::kept; };
  if (!std::ranges::all_of(usual, is_unseen)) std::erase_if(usual, is_unseen);
  bool has_a_few = false;
  for (const auto figure_of : {+bytes, +seconds}) {
    std::vector<double> values;
    for (const Report* task : tasks) values.push_back(figure_of(*task));
    const auto start = start_of_the_few(std::move(values));
    has_a_few = has_a_few || start;
    if (start) std::erase_if(usual, [&](const Report* task) { return figure_of(*task) >= *start; });
  }
  return has_a_few && usual.size() * 2 > tasks.size() ? usual : RunList();
}

}  // namespace jobperf
