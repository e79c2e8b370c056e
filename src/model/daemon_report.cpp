#include "model/daemon_report.hpp"

#include <algorithm>
#include <utility>

namespace jobperf {

void Gauge::add(const Figure& value, double seconds) {
  latest = value;
  if (value) series.add_held(*value, seconds);
}

// Rounding must not carry the mean of equal readings away from them.
Figure Gauge::mean() const {
  return if_read(
      std::min(std::max(series.mean().value_or(0), series.lowest().value_or(0)), series.highest()));
}

Figure Gauge::if_read(double value) const {
  if (series.lowest()) return value;
  return Absent{latest ? never_sampled : latest.reason()};
}

bool DaemonReport::falls_short(double seconds) const {
  constexpr double tolerated_share = 0.05;
  constexpr double tolerated_seconds = 2;
  return run_seconds() - seconds > (run_seconds() * tolerated_share) + tolerated_seconds;
}

Figure DaemonReport::busiest_cores() const {
  constexpr size_t fewest_points = 8;
  if (cores_timeline.points.size() < fewest_points || !is_complete || has_gaps()) return stored_busiest_cores;
  return {std::ranges::max(cores_timeline.points), never_sampled};
}

Figure DaemonReport::value(Metric metric) const {
  if (const auto latest = measured.series[metric].latest()) return *latest;
  const std::string& reason = measured.sources ? measured.sources->absent[metric] : measured.reason;
  return Absent{reason.empty() ? never_sampled : reason};
}

const GpuDetails& DaemonReport::details_of(const GpuTimeline& gpu) const {
  static const GpuDetails none;
  const auto found = gpu_details.find(gpu.latest.uuid);
  return found == gpu_details.end() ? none : found->second;
}

DaemonReport unsampled_report(LocalJob job, std::string node, double start_time) {
  DaemonReport report{.job = std::move(job),
                      .node = std::move(node),
                      .start_time = start_time,
                      .end_time = start_time,
                      .totals_time = start_time};
  if (report.job.gpu_count > 0) report.measured.gpu_problem = never_sampled;
  return report;
}

}  // namespace jobperf
