#include "analysis/report.hpp"

#include "analysis/notes.hpp"
#include "analysis/program_account.hpp"
#include "analysis/reconcile.hpp"
#include "analysis/runs.hpp"
#include "analysis/whole_report.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

Report attempt_report(const Job& attempt, const Job& latest, const Gather& gather, double now) {
  const RunSpans spans(attempt, now);
  Report report = reconcile(attempt, spans, gather({attempt, latest, spans, now}), now);
  report.core_seconds_all_attempts = report.held.core_seconds;
  add_programs(report);
  report.why = why_of({&report});
  add_notes(report);
  return report;
}

Report job_report(const Job& job, const Gather& gather, double now) {
  Report report = attempt_report(job, job, gather, now);
  for (const auto& attempt : job.earlier_attempts) {
    const Report& earlier = report.earlier_attempts.emplace_back(attempt_report(attempt, job, gather, now));
    report.core_seconds_all_attempts.add(earlier.held.core_seconds);
  }
  return report;
}

}  // namespace

const Total& Usage::operator[](Metric metric) const {
  static const Total unmeasured = unknown_total("nothing measured it");
  const Total* total = find_total(totals, metric);
  return total != nullptr ? *total : unmeasured;
}

bool peak_is_uncertain(const Report& report) {
  const Total& peak = report.used.memory_peak();
  return peak.estimate && (report.used.measured_since || peak.measured_by != MeasuredBy::accounting) &&
         (!peak.upper || are_far_apart(peak.lower, *peak.upper));
}

Report build_report(const JobSet& set, const Gather& gather, double now) {
  if (set.kind == JobKind::single) return job_report(set.jobs.at(0), gather, now);
  std::vector<Report> parts;
  parts.reserve(set.jobs.size());
  for (const auto& job : set.jobs) parts.push_back(job_report(job, gather, now));
  Report whole = whole_report(set.id, set.kind, std::move(parts));
  if (set.kind != JobKind::heterogeneous) return whole;
  // The ranks of one component may wait for those of another.
  whole.why = why_of(runs_of(whole));
  for (auto& part : whole.parts) part.why = whole.why;
  return whole;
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
