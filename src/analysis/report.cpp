#include "analysis/report.hpp"

#include <algorithm>
#include <utility>

#include "analysis/accounted_usage.hpp"
#include "analysis/gpu_usage.hpp"
#include "analysis/measured_usage.hpp"
#include "analysis/notes.hpp"
#include "analysis/summarised_usage.hpp"
#include "analysis/totals.hpp"

namespace jobperf {
namespace {

Figure walltime_of(const Job& job, const Timeline& timeline, double now) {
  if (!job.has_started()) return Absent{job.has_ended() ? "the job never ran" : "the job has not started"};
  if (!job.elapsed_seconds || !job.is_running()) return job.elapsed_seconds;
  // The scheduler counts whole seconds, and may say 0. Samples, though, also span time spent suspended.
  constexpr double rounding_seconds = 2;
  const double seconds = *job.elapsed_seconds + (now - job.observed_time);
  return std::clamp(now - timeline.first_time().value_or(now), seconds, seconds + rounding_seconds);
}

Efficiency efficiency_of(const Job& job, const Usage& used) {
  return {.walltime = percent(used.walltime_seconds, job.requested.walltime_seconds),
          .cpu = percent(used.cores_mean, job.requested.cores),
          .cpu_of_asked = percent(used.cores_mean, job.cores_asked),
          .memory = percent(used.memory_peak_bytes, job.requested.memory_bytes)};
}

const Timeline& timeline_of(const Job& job, const Timelines& timelines) {
  static const Timeline unmeasured;
  const auto timeline = timelines.find(job.key());
  return timeline == timelines.end() ? unmeasured : timeline->second;
}

}  // namespace

Report build_report(Job job, const Timeline& timeline, double now, const Timelines& others) {
  Report report{.time = now};
  for (auto& attempt : std::exchange(job.earlier_attempts, {})) {
    const Timeline& own = timeline_of(attempt, others);
    report.earlier_attempts.push_back(build_report(std::move(attempt), own, now));
  }
  report.job = std::move(job);
  report.notes = report.job.notes;

  Usage& used = report.used;
  used = accounted_usage(report.job, walltime_of(report.job, timeline, now));
  if (report.job.is_running() || timeline.first_time()) {
    add_measurements(timeline, report);
  } else if (report.job.has_ended() && !report.job.node_summaries.empty()) {
    add_site_summary(report);
  }
  used.gpus = gpu_usage(report);
  const bool lags = !used.measured_since && report.job.accounted_seconds;
  used.cpu_span_seconds = lags ? report.job.accounted_seconds : used.walltime_seconds;
  used.cores_mean = mean_cores(used.cpu_seconds, used.cpu_span_seconds);
  report.efficiency = efficiency_of(report.job, used);

  report.core_seconds_all_attempts = core_seconds(report);
  for (const auto& attempt : report.earlier_attempts)
    report.core_seconds_all_attempts.add(core_seconds(attempt));
  add_notes(report);
  return report;
}

Report build_report(const JobSet& set, const Timelines& timelines, double now) {
  std::vector<Report> parts;
  parts.reserve(set.jobs.size());
  for (const auto& job : set.jobs)
    parts.push_back(build_report(job, timeline_of(job, timelines), now, timelines));
  if (set.kind == JobKind::single) return std::move(parts.at(0));
  return total_of(set.id, set.kind, std::move(parts));
}

void add_details(const JobDetails& details, Report& report) {
  report.shows_processes = true;
  for (auto& part : report.parts) add_details(details, part);
  const auto own = details.find(report.job.key());
  if (own == details.end() || report.job.has_ended()) return;
  for (auto& node : report.nodes) {
    const auto detail = own->second.find(node.allocation.name);
    if (detail == own->second.end() || node.status != NodeStatus::ok) continue;
    node.processes = detail->second->processes;
    node.cpus = detail->second->cpus;
    node.processes_time = node.detail_time = detail->second->time;
  }
}

}  // namespace jobperf
