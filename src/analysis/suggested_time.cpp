#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

constexpr double unlimited_seconds = std::numeric_limits<double>::infinity();

Figure time_limit_of(const Job& job) {
  return job.has_time_limit() ? job.requested.walltime_seconds : Figure();
}

// The most that a run can lose, which it does if all of its work came in bursts on every core.
double seconds_lost_on(std::optional<double> cores, const Report& run) {
  const double had = run.job.requested.cores.value_or(0);
  if (!cores || had <= *cores) return 0;
  return run.used.cpu().estimate.value_or(0) * ((1 / *cores) - (1 / had));
}

// Files that came from the page cache may come from a busy file server next time, above all with less memory.
double cold_io_seconds(const Report& run) {
  return seconds_on_slow_storage(run.used[Metric::read].estimate.value_or(0) +
                                 run.used[Metric::written].estimate.value_or(0));
}

// No limit is cut below this. A requeued job may have gone on from a checkpoint, so its attempts add up.
double safe_seconds(const Report& run, std::optional<double> cores, double margin) {
  constexpr double least_spare_seconds = 600;  // one slow start is as long for a short run as for any
  double took = 0;
  double extra = 0;
  for (const Report* attempt : with_earlier_attempts({&run})) {
    took += attempt->used.walltime_seconds.value_or(0);
    extra += cold_io_seconds(*attempt) + seconds_lost_on(cores, *attempt);
  }
  return std::max(took * margin, took + least_spare_seconds) + extra;
}

// On that many cores, or on those that the runs had.
double limit_for(const std::vector<const Report*>& runs, std::optional<double> cores, double margin) {
  const double had = time_limit_of(latest_run(runs).job).value_or(unlimited_seconds);
  double limit = 0;
  for (const Report* run : runs) {
    const double took = run->used.walltime_seconds.value_or(0);
    const double lost = seconds_lost_on(cores, *run);
    double needed = (took * margin) + lost;
    if (was_found_hung(*run)) {
      needed = 0;
    } else if (run->job.ran_out_of_time()) {
      const double twice = 2 * time_limit_of(run->job).value_or(took);
      needed = std::max(lost > 0 ? tidy_seconds(twice + (2 * lost)) : twice,
                        what_last_worked(runs, *run, time_limit_of).value_or(0));
    } else {
      needed = needed > had ? tidy_seconds(needed) : 0;
    }
    limit = std::max({limit, needed, std::min(had, tidy_seconds(safe_seconds(*run, cores, margin)))});
  }
  return limit;
}

}  // namespace

void size_time(const std::vector<const Report*>& runs, const Thresholds& limits, Suggestion& suggestion) {
  const Report& latest = latest_run(runs);
  const double had = time_limit_of(latest.job).value_or(unlimited_seconds);
  const auto any = [&](const auto& holds) { return std::ranges::any_of(runs, holds); };
  const bool has_timed_out = any([](const Report* run) { return lacked_time(*run); });
  const auto completed = [](const Report* run) { return run->used.walltime_seconds && got_to_its_end(*run); };
  // A run that was cut short, or goes on, shows only that it takes at least so long.
  const bool is_known = has_timed_out || any(completed);
  const double most =
      std::max((latest.partition_limits ? latest.partition_limits->most_walltime_seconds : Figure())
                   .value_or(unlimited_seconds),
               latest.job.requested.walltime_seconds.value_or(0));

  Need& need = suggestion.need;
  if (const double slower = need.cores ? limit_for(runs, need.cores, limits.time_margin) : 0; slower > most) {
    need.cores.reset();
    suggestion.remarks.emplace_back(
        "The cores stay: on fewer, the job might not fit the partition's time limit.");
  } else if (need.cores && (is_known || slower > had)) {
    need.fewer_cores_walltime_seconds = slower;
  }
  if (!is_known) return;
  const double seconds = limit_for(runs, std::nullopt, limits.time_margin);
  need.walltime_seconds = std::min(seconds, most);
  need.walltime_is_lower_bound = has_timed_out && seconds >= had;
  if (seconds <= most) return;
  suggestion.remarks.push_back(
      fmt::format("The partition allows at most {}; longer takes another partition, or checkpoints.",
                  format_duration(most)));
}

}  // namespace jobperf
