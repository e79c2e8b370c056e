#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/report.hpp"
#include "analysis/runs.hpp"
#include "model/thresholds.hpp"

// A rule says what was seen, with its figure, and what to do. It stays quiet on what was not measured.
namespace jobperf::rules {

struct Case {
  const Report& report;
  const Thresholds& limits;
  const std::vector<Finding>& found;  // by the rules before this one

  bool has_found(std::string_view id) const { return std::ranges::count(found, id, &Finding::id) > 0; }
  const char* so_far() const { return report.job.has_ended() ? "" : " so far"; }
  // For what only samples show.
  bool is_measured_long_enough() const {
    return report.used.measured_since && measured_seconds(report) >= limits.min_runtime_seconds;
  }
  bool can_judge_gpus() const {
    const bool is_accounted = !report.used.measured_since && report.parts.empty();
    return report.job.requested.gpus.value_or(0) != 0 && !report.job.shares_gpus && !report.used.has_gaps &&
           (is_accounted || is_measured_long_enough());
  }
};

using Outcome = std::optional<Finding>;

Outcome out_of_memory(const Case& job);
Outcome timeout(const Case& job);
Outcome idle_node(const Case& job);
Outcome imbalance(const Case& job);
Outcome pinned(const Case& job);
Outcome oversubscribed(const Case& job);
Outcome io_bound(const Case& job);
Outcome idle_tail(const Case& job);
Outcome phases(const Case& job);
Outcome serial(const Case& job);
Outcome low_cpu(const Case& job);
Outcome idle_gpu(const Case& job);
Outcome low_gpu(const Case& job);
Outcome gpu_memory(const Case& job);
Outcome memory_near_limit(const Case& job);
Outcome memory_growth(const Case& job);
Outcome memory_overrequested(const Case& job);
Outcome time_overrequested(const Case& job);

// For how long the last buckets of the profile have been idle, if that is long for this job; else 0.
inline double long_idle_seconds(const Case& job, bool (*is_idle)(const Bucket&)) {
  constexpr double always_long_seconds = 3600;
  const auto& profile = job.report.profile;
  const auto first = std::ranges::find_if_not(profile.rbegin(), profile.rend(), is_idle).base();
  if (first == profile.end() || job.report.used.incomplete) return 0;
  const double seconds = profile.back().end_time - first->start_time;
  const double share = job.report.used.walltime_seconds.value_or(0) * job.limits.idle_percent / 100;
  return seconds >= std::max(job.limits.min_runtime_seconds, std::min(share, always_long_seconds)) ? seconds
                                                                                                   : 0;
}

}  // namespace jobperf::rules
