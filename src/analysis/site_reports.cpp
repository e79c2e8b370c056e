#include "analysis/site_reports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "analysis/weighted.hpp"
#include "model/host_list.hpp"
#include "model/job_id.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

// Without hooks, a job that leaves a node between its steps has a report for each stay.
using Stays = std::vector<const DaemonReport*>;

constexpr double clock_slack_seconds = 5;

double seconds_outside(const DaemonReport& report, const Job& attempt) {
  const bool is_elsewhere =
      report.job.engine != attempt.engine ||
      (!report.job.cluster.empty() && !attempt.cluster.empty() && report.job.cluster != attempt.cluster);
  if (is_elsewhere || !attempt.start_time) return std::numeric_limits<double>::infinity();
  const double middle = (report.start_time + report.end_time) / 2;
  return std::max({0.0, *attempt.start_time - middle, middle - attempt.end_time.value_or(middle)});
}

bool has_whole_totals(const DaemonReport* report) {
  constexpr double negligible_share = 0.02;
  constexpr double teardown_seconds = 1.5;
  return report->is_complete || report->end_time - report->totals_time <
                                    std::max(report->run_seconds() * negligible_share, teardown_seconds);
}

bool has_any_gaps(const DaemonReport* report) {
  const auto falls_short = [&](const GpuTimeline& gpu) {
    return report->falls_short(report->counted_seconds(gpu));
  };
  return report->has_gaps() || std::ranges::any_of(report->measured.gpus, falls_short);
}

std::vector<GpuSummary> gpu_summaries(const Stays& stays) {
  std::vector<GpuSummary> gpus;
  std::map<std::string, Weighted> utilization;
  std::set<std::string> read_in_part;
  for (const DaemonReport* stay : stays) {
    for (const auto& gpu : stay->measured.gpus) {
      auto summary = std::ranges::find(gpus, gpu.latest.uuid, &GpuSummary::uuid);
      if (summary == gpus.end())
        summary = gpus.insert(summary, {.uuid = gpu.latest.uuid, .model = gpu.latest.model});
      const Gauge busy{gpu.series[GpuMetric::utilization], gpu.latest.values[GpuMetric::utilization]};
      const double weight = std::max(busy.series.state.span, 1e-3);
      utilization[gpu.latest.uuid].add(ratio(busy.mean(), 1, weight), weight);
      summary->utilization_mean_percent = utilization[gpu.latest.uuid].ratio(1);
      summary->utilization_peak_percent.raise_to(busy.highest());
      summary->memory_peak_bytes.raise_to(
          Gauge{gpu.series[GpuMetric::memory], gpu.latest.values[GpuMetric::memory]}.highest());
      summary->memory_total_bytes.raise_to(last_known(gpu, GpuMetric::memory_total));
      summary->energy_joules.add(last_known(gpu, GpuMetric::energy));
      if (stay->falls_short(stay->counted_seconds(gpu))) read_in_part.insert(gpu.latest.uuid);
      summary->is_shared = summary->is_shared || gpu.latest.is_shared;
    }
  }
  for (auto& gpu : gpus) {
    if (read_in_part.contains(gpu.uuid))
      gpu.energy_joules = Absent{"jobperfd read the GPU for only a part of the run"};
  }
  return gpus;
}

NodeAllocation allocation_of(const DaemonReport& report, const Job& job) {
  const auto known = std::ranges::find(job.nodes, report.node, &NodeAllocation::name);
  NodeAllocation allocation = known == job.nodes.end() ? NodeAllocation{report.node} : *known;
  if (!allocation.cores) allocation.cores = report.job.cores;
  if (!allocation.memory_bytes) allocation.memory_bytes = report.job.memory_limit_bytes;
  allocation.gpus = std::max(allocation.gpus, report.job.gpu_count);
  return allocation;
}

NodeSummary summary_of(const Stays& stays, const Job& job) {
  const auto source = [&](MeasuredBy NodeSources::* field) {
    const auto is_from_cgroup = [&](const DaemonReport* stay) {
      return stay->measured.sources && (*stay->measured.sources).*field == MeasuredBy::cgroup;
    };
    return std::ranges::all_of(stays, is_from_cgroup) ? MeasuredBy::cgroup : MeasuredBy::processes;
  };
  NodeSummary summary{
      .allocation = allocation_of(*stays.front(), job),
      .gpus = gpu_summaries(stays),
      .sources = NodeSources{"jobperfd", source(&NodeSources::cpu), source(&NodeSources::memory)},
      .has_gaps = std::ranges::any_of(stays, has_any_gaps)};
  for (const DaemonReport* stay : stays) {
    summary.cpu_seconds.add(stay->value(Metric::cpu));
    summary.memory_peak_bytes.raise_to(stay->value(Metric::memory_peak));
    summary.memory_peak_upper_bytes.raise_to(stay->value(Metric::memory_peak_upper));
    summary.oom_kills.add(stay->value(Metric::oom_kills));
  }
  if (summary.cpu_seconds && !std::ranges::all_of(stays, has_whole_totals)) {
    summary.cpu_seconds = summary.memory_peak_bytes = summary.memory_peak_upper_bytes = summary.oom_kills =
        Absent{"jobperfd did not see the job end"};
  }
  return summary;
}

void note_what_is_missing(const std::map<std::string, Stays>& nodes, Job& job) {
  std::map<std::string, std::vector<std::string>> names_by_cause;
  for (const auto& [name, stays] : nodes) {
    if (std::ranges::any_of(stays, &DaemonReport::has_gaps))
      names_by_cause["jobperfd sampled only a part of the run"].push_back(name);
    if (!stays.back()->measured.gpu_problem.empty())
      names_by_cause["GPU figures are missing, as " + stays.back()->measured.gpu_problem].push_back(name);
    for (const auto& gpu : stays.back()->measured.gpus) {
      if (stays.back()->falls_short(stays.back()->counted_seconds(gpu)))
        names_by_cause[gpu.latest.uuid + " was read for only a part of the run"].push_back(name);
      const double faults = stays.back()->details_of(gpu).events[GpuEvent::xid_errors].value_or(0) +
                            stays.back()->details_of(gpu).events[GpuEvent::ecc_uncorrected].value_or(0);
      if (faults > 0)
        names_by_cause[gpu.latest.uuid +
                       " reported XID or double-bit ECC errors, which jobperfd's report lists"]
            .push_back(name);
    }
  }
  for (const auto& node : job.nodes) {
    if (!nodes.contains(node.name)) names_by_cause["jobperfd has left no report"].push_back(node.name);
  }
  for (const auto& [cause, names] : names_by_cause)
    job.notes.push_back(fmt::format("On {}, {}.", compress_hosts(names), cause));
}

void summarise(const std::map<std::string, Stays>& nodes, Job& job) {
  if (nodes.empty() || !job.has_ended()) return;
  job.node_summaries.clear();
  double gpus = 0;
  for (const auto& [name, stays] : nodes)
    gpus += job.node_summaries.emplace_back(summary_of(stays, job)).allocation.gpus;
  // Accounting counts GPUs only where it is told to.
  if (gpus > 0 && !job.shares_gpus) job.requested.gpus.raise_to(gpus);
  note_what_is_missing(nodes, job);
}

// PBS names its server only in a job's id.
std::string cluster_of(const DaemonReport& report) {
  return report.job.cluster.empty() ? server_of(report.job.id) : report.job.cluster;
}

}  // namespace

void add_site_reports(const std::vector<DaemonReport>& reports, Job& job) {
  std::vector<Job*> attempts{&job};
  for (auto& attempt : job.earlier_attempts) attempts.push_back(&attempt);
  std::map<Job*, std::map<std::string, Stays>> found;
  for (const auto& report : reports) {
    Job* nearest = *std::ranges::min_element(
        attempts, {}, [&](const Job* attempt) { return seconds_outside(report, *attempt); });
    if (seconds_outside(report, *nearest) <= clock_slack_seconds)
      found[nearest][report.node].push_back(&report);
  }
  for (const auto& [attempt, nodes] : found) summarise(nodes, *attempt);
}

Figure peak_between_samples(const Job& job) {
  Figure sampled;
  Figure upper;
  for (const auto& node : job.node_summaries) {
    sampled.add(node.memory_peak_bytes);
    upper.raise_to(node.memory_peak_upper_bytes);
  }
  // Tasks need not peak together, and may share pages.
  Figure polled;
  for (const auto& step : job.steps) polled.raise_to(step.largest_task_bytes);
  if (!sampled || !upper || !polled) return {};
  const double possible = std::min(*polled, *upper);
  return are_far_apart(*sampled, possible) ? Figure(possible) : Figure();
}

std::optional<Job> job_of_site_reports(const std::vector<DaemonReport>& reports) {
  if (reports.empty()) return std::nullopt;
  const DaemonReport& newest = *std::ranges::max_element(reports, {}, &DaemonReport::end_time);
  const Absent unknown{"the scheduler no longer knows the job"};
  Job job{.id = newest.job.id,
          .raw_id = short_id(newest.job.id),
          .cluster = cluster_of(newest),
          .engine = newest.job.engine,
          .user = newest.job.user,
          .uid = newest.job.uid,
          .account = newest.job.account,
          .partition = newest.job.partition,
          .state = "UNKNOWN",
          .start_time = newest.start_time,
          .end_time = newest.end_time,
          .requested = {unknown, unknown, unknown, unknown, unknown},
          .cores_asked = unknown,
          .cpu_seconds = unknown};
  for (const auto& report : reports) {
    if (report.end_time >= newest.start_time && cluster_of(report) == job.cluster)
      job.start_time = std::min(*job.start_time, report.start_time);
  }
  job.elapsed_seconds = *job.end_time - *job.start_time;
  for (const auto& report : reports) {
    const bool is_new = std::ranges::count(job.nodes, report.node, &NodeAllocation::name) == 0;
    if (!is_new || report.end_time < job.start_time || cluster_of(report) != job.cluster) continue;
    const NodeAllocation& node = job.nodes.emplace_back(allocation_of(report, job));
    job.requested.nodes.add(1);
    job.requested.cores.add(node.cores);
    job.requested.memory_bytes.add(node.memory_bytes);
    job.requested.gpus.add(node.gpus);
  }
  return job;
}

std::vector<ReportedAttempt> attempts_of_site_reports(std::vector<DaemonReport> reports,
                                                      const std::string& engine, const std::string& cluster) {
  // A server goes by its short name and its full one.
  const auto short_name = [](std::string_view name) {
    return lower_case(name.substr(0, name.find_first_of(".:")));
  };
  std::erase_if(reports, [&](const DaemonReport& report) {
    const std::string reported = cluster_of(report);
    return report.job.engine != engine ||
           (!reported.empty() && !cluster.empty() && short_name(reported) != short_name(cluster));
  });
  std::ranges::sort(reports, {}, &DaemonReport::end_time);
  std::vector<ReportedAttempt> attempts;
  while (auto job = job_of_site_reports(reports)) {
    // The newest is among them even if it ends before it starts.
    const auto first = std::min(
        std::ranges::lower_bound(reports, *job->start_time, {}, &DaemonReport::end_time), reports.end() - 1);
    attempts.push_back({std::move(*job), {first, reports.end()}});
    reports.erase(first, reports.end());
  }
  return attempts;
}

}  // namespace jobperf
