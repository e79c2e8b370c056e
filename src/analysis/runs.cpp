#include "analysis/runs.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>
#include <tuple>

#include "analysis/whole_report.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

// The clock counts whole seconds, so the id settles ties.
auto order_of(const Report* run) {
  const Job& job = run->job;
  return std::tuple(job.start_time, job.submit_time, job.raw_id.size(), std::string_view(job.raw_id));
}

}  // namespace

std::vector<const Report*> runs_of(const Report& report) {
  std::vector<const Report*> runs;
  if (report.parts.empty() && report.job.has_started()) runs.push_back(&report);
  for (const auto& part : report.parts) {
    if (part.job.has_started()) runs.push_back(&part);
  }
  return runs;
}

std::vector<const Report*> with_earlier_attempts(std::vector<const Report*> runs) {
  for (const Report* run : std::vector(runs)) {
    for (const auto& attempt : run->earlier_attempts) {
      if (attempt.job.has_started()) runs.push_back(&attempt);
    }
  }
  return runs;
}

double seconds_after_last_sample(const Report& run) {
  if (!run.used.measured_since || !run.job.end_time) return 0;
  return std::max(0.0, RunSpans(run.job, run.time).whole().end - run.used.measured_until);
}

double unsampled_tail_seconds(const Report& run) {
  // A few seconds are the job's teardown, unless accounting has counted work that the samples lack.
  const Total& cpu = run.used.cpu();
  const double teardown_seconds = cpu.estimate && cpu.measured_by == MeasuredBy::accounting ? 1 : 5;
  const Total& peak = run.used.memory_peak();
  const bool is_bounded = peak.upper && !peak.upper_basis.limit;
  if (is_bounded || peak.measured_by == MeasuredBy::accounting) return 0;
  const double seconds = seconds_after_last_sample(run);
  return seconds > std::max(teardown_seconds, run.used.walltime_seconds.value_or(0) / 10) ? seconds : 0;
}

bool has_finding(const Report& run, Rule rule) {
  return std::ranges::count(run.findings, rule, &Finding::rule) > 0;
}

bool was_found_hung(const Report& run) {
  if (!run.why || !run.why->found_a_hang() || run.job.state == "COMPLETED") return false;
  constexpr double quiet_bytes_a_second = 10 * kib;
  const bool spins = run.why->time.share(Doing::idle) < 0.95;
  return std::ranges::none_of(run.profile, [&](const Bucket& later) {
    const double seconds = later.end_time - later.start_time;
    // Scans bring I/O up to two minutes late.
    return later.start_time > run.why->end_time + 120 &&
           (later.io_bytes > quiet_bytes_a_second * seconds || (!spins && later.cores > 0.5));
  });
}

bool was_killed_for_memory(const Report& run) {
  return run.job.ran_out_of_memory() || run.used[Metric::oom_kills].estimate.value_or(0) > 0;
}

Figure exceeded_step_memory(const Report& run) {
  const bool has_killed_step = std::ranges::count(run.job.steps, "OUT_OF_MEMORY", &Step::state) > 0;
  return has_killed_step && run.job.exceeded_limit.empty() ? run.job.exceeded_amount : Figure();
}

bool has_room_for_its_killed_step(const Report& run) {
  const Figure limit = exceeded_step_memory(run);
  if (!limit) return false;
  Figure fullest = ratio(run.used.memory_peak().estimate, run.job.requested.nodes);
  for (const auto& node : run.nodes) fullest.raise_to(node.values[Metric::memory_peak]);
  return std::max(*limit, fullest.value_or(0)) + *limit <= mean_node_memory(run.job).value_or(0);
}

const NodeReport* thrashing_node(const Report& run) {
  constexpr double much_of_the_run = 0.05;
  const auto seconds = [](const NodeReport& node) { return node.values[Metric::thrash].value_or(0); };
  const auto worst = std::ranges::max_element(run.nodes, {}, seconds);
  const double least_seconds = std::max(1.0, run.used.walltime_seconds.value_or(0) * much_of_the_run);
  return worst != run.nodes.end() && seconds(*worst) >= least_seconds ? &*worst : nullptr;
}

Figure held_peak(const NodeReport& node) {
  const Figure& peak = node.values[Metric::memory_peak];
  if (!peak) return peak;
  // The files may have been mapped at another time than the rest was held.
  return std::max(*peak - node.values[Metric::mapped_peak].value_or(0),
                  std::min(*peak, node.values[Metric::memory_peak_lower].value_or(0)));
}

bool lacked_memory(const Report& run) {
  return was_killed_for_memory(run) || thrashing_node(run) != nullptr;
}

bool may_hide_a_kill(const Report& run) {
  const Total& kills = run.used[Metric::oom_kills];
  return run.job.reached_memory_limit && !was_killed_for_memory(run) && !(kills.estimate && kills.is_whole());
}

bool got_to_its_end(const Report& run) {
  return run.job.state == "COMPLETED" && !was_killed_for_memory(run) && !may_hide_a_kill(run);
}

bool shows_its_needs(const Report& run, const Thresholds& limits) {
  const std::string& state = run.job.state;
  if (may_hide_a_kill(run)) return false;
  if (state == "COMPLETED" || state == "TIMEOUT") return true;
  return (!run.job.has_ended() || state == "UNKNOWN") &&
         run.used.walltime_seconds.value_or(0) >= limits.min_runtime_seconds;
}

const Report& latest_run(const std::vector<const Report*>& runs) {
  return **std::ranges::max_element(runs, {}, order_of);
}

Figure what_last_worked(const std::vector<const Report*>& runs, const Report& failed,
                        Figure (*amount_of)(const Job&)) {
  const double too_little = amount_of(failed.job).value_or(0);
  std::vector<const Report*> worked;
  for (const Report* run : runs) {
    if (amount_of(run->job).value_or(0) > too_little && got_to_its_end(*run) && !lacked_memory(*run))
      worked.push_back(run);
  }
  const auto came_before = [&](const Report* run) { return order_of(run) <= order_of(&failed); };
  return std::ranges::any_of(worked, came_before) ? amount_of(latest_run(worked).job) : Figure();
}

Figure mean_node_memory(const Job& job) {
  return ratio(job.requested.memory_bytes, job.requested.nodes);
}

std::string subject_of(const Report& report, const std::vector<const Report*>& runs) {
  if (report.parts.empty()) return "The job";
  return (report.kind == JobKind::array ? "Task" : "Component") + std::string(runs.size() > 1 ? "s " : " ") +
         first_of_parts(runs.front()->job.id, std::ssize(runs));
}

bool has_default_memory(const Report& run) {
  const Resources& requested = run.job.requested;
  const auto is = [&](const Figure& each, const Figure& count) {
    constexpr double rounding = 0.001;
    return each && std::abs(ratio(requested.memory_bytes, count).value_or(0) - *each) <= *each * rounding;
  };
  const auto& limits = run.partition_limits;
  return limits && (is(limits->default_core_memory_bytes, requested.cores) ||
                    is(limits->default_node_memory_bytes, requested.nodes) ||
                    is(limits->default_gpu_memory_bytes, run.gpus));
}

bool may_hold_uncounted_gpus(const Report& run) {
  return run.partition_limits && run.partition_limits->has_uncounted_gpus && !run.job.tasks &&
         run.gpus.value_or(0) == 0 && run.nodes.empty();
}

bool holds_whole_nodes(const Report& run) {
  const auto& limits = run.partition_limits;
  if (run.job.is_exclusive || (limits && limits->gives_whole_nodes)) return true;
  return limits && limits->node_cores &&
         ratio(run.job.requested.cores, run.job.requested.nodes).value_or(0) >= *limits->node_cores;
}

bool is_given_whole_nodes(const Report& run) {
  const auto& limits = run.partition_limits;
  if (run.job.is_exclusive || (limits && limits->gives_whole_nodes)) return true;
  return holds_whole_nodes(run) && cores_asked_for(run).value_or(0) < run.job.requested.cores.value_or(0);
}

std::vector<std::string> nodes_without_steps(const Job& job) {
  std::set<std::string_view> used;
  std::set<const std::vector<std::string>*> lists;  // thousands of steps may share one
  for (const auto& step : job.steps) {
    if (step.nodes->empty()) return {};
    const bool worked = !step.spans_job || step.nodes->size() == 1 || step.cpu_seconds.value_or(0) >= 1;
    if (worked && lists.insert(step.nodes.get()).second) used.insert(step.nodes->begin(), step.nodes->end());
  }
  if (used.empty() || !job.has_ended()) return {};
  auto names = job.node_names();
  std::erase_if(names, [&](const std::string& name) { return used.contains(name); });
  return names;
}

double measured_seconds(const Report& run) {
  return run.used.measured_since && run.parts.empty() ? run.used.measured_until - *run.used.measured_since
                                                      : 0;
}

Figure cores_asked_for(const Report& run) {
  const Figure& given = run.job.requested.cores;
  return given ? Figure(std::min(*given, run.job.cores_asked.value_or(*given))) : given;
}

Figure sustained_cores(const Report& run) {
  constexpr size_t fewest_buckets = 8;
  constexpr double most_of_the_run = 0.8;
  constexpr double start_up_seconds = 5;
  const auto& profile = run.profile;
  const bool is_covered =
      profile.size() >= fewest_buckets && !run.used.incomplete &&
      measured_seconds(run) + start_up_seconds >= run.used.walltime_seconds.value_or(0) * most_of_the_run;
  if (!is_covered && run.used.busiest_cores && !run.used.incomplete)
    return std::max(*run.used.busiest_cores, run.used.cores_mean.value_or(0));
  if (!is_covered) return Absent{"only the average is known"};
  const size_t window = std::max<size_t>(2, profile.size() / 30);
  double highest = run.used.cores_mean.value_or(0);
  double sum = 0;
  for (size_t index = 0; index < profile.size(); ++index) {
    sum += profile[index].cores - (index >= window ? profile[index - window].cores : 0);
    highest = std::max(highest, sum / static_cast<double>(window));
  }
  return highest;
}

}  // namespace jobperf
