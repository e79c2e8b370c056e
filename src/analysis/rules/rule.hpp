#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/report.hpp"
#include "analysis/runs.hpp"
#include "model/thresholds.hpp"
#include "model/units.hpp"

// A rule says what was seen, with its figure, and what to do. It stays quiet on what was not measured.
namespace jobperf::rules {

struct Case {
  const Report& report;
  const Thresholds& limits;
  const std::vector<Finding>& found;  // by the rules before this one

  bool has_found(Rule rule) const { return std::ranges::count(found, rule, &Finding::rule) > 0; }
  const char* so_far() const { return report.job.has_ended() ? "" : " so far"; }
  // For what only samples show.
  bool is_measured_long_enough() const {
    return report.used.measured_since && measured_seconds(report) >= limits.min_runtime_seconds;
  }
  // Accounting that merely lags behind a running job still gives a true average.
  bool knows_cpu_use() const {
    const Total& cpu = report.used.cpu();
    return cpu.is_whole() || (cpu.until_time && cpu.measured_by == MeasuredBy::accounting);
  }
  bool can_judge_gpus() const {
    const auto is_seen_enough = [&](const Total& total) {
      return total.is_whole() ||
             total.coverage * report.used.walltime_seconds.value_or(0) >= limits.min_runtime_seconds;
    };
    const GpuUsage& gpus = report.used.gpus;
    for (const auto& node : report.nodes) {
      for (const auto& gpu : node.gpus.items) {
        const Total& busy = gpu.totals.utilization_mean_percent;
        if (busy.estimate && !is_seen_enough(busy)) return false;
      }
    }
    return report.gpus.value_or(0) != 0 && !report.job.shares_gpus && report.parts.empty() &&
           (gpus.utilization_mean_percent.estimate || is_seen_enough(gpus.utilization_peak_percent));
  }
};

using Outcome = std::optional<Finding>;

// For a finding about the request: what to do is added once the suggested request is known.
inline Finding awaiting_remedy(Level level, std::string seen) {
  return {.level = level, .seen = std::move(seen)};
}

#define JOBPERF_DECLARE_RULE(function, id, figure, waits) Outcome function(const Case& job);
JOBPERF_RULES(JOBPERF_DECLARE_RULE)

// For how long the last buckets of the profile have been idle, if that is long for this job; else 0.
inline double long_idle_seconds(const Case& job, bool (*is_idle)(const Bucket&)) {
  constexpr double always_long_seconds = 3600;
  const auto& profile = job.report.profile;
  const auto first = std::ranges::find_if_not(profile.rbegin(), profile.rend(), is_idle).base();
  if (first == profile.end() || job.report.used.incomplete || unsampled_tail_seconds(job.report) > 0)
    return 0;
  const double seconds = profile.back().end_time - first->start_time;
  const double share = job.report.used.walltime_seconds.value_or(0) * job.limits.idle_percent / 100;
  return seconds >= std::max(job.limits.min_runtime_seconds, std::min(share, always_long_seconds)) ? seconds
                                                                                                   : 0;
}

}  // namespace jobperf::rules
