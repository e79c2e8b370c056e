#include "sources/reported_jobs.hpp"

#include <algorithm>

#include "model/job_id.hpp"
#include "model/text.hpp"

namespace jobperf::sources {
namespace {

// PBS names its server only in a job's id.
std::string cluster_of(const DaemonReport& report) {
  return report.job.cluster.empty() ? server_of(report.job.id) : report.job.cluster;
}

}  // namespace

std::optional<Job> job_of_reports(const std::vector<DaemonReport>& reports) {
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
    const NodeAllocation& node = job.nodes.emplace_back(
        NodeAllocation{report.node, report.job.cores, report.job.memory_limit_bytes, report.job.gpu_count});
    job.requested.nodes.add(1);
    job.requested.cores.add(node.cores);
    job.requested.memory_bytes.add(node.memory_bytes);
    job.requested.gpus.add(node.gpus);
  }
  return job;
}

std::vector<Job> attempts_of_reports(std::vector<DaemonReport> reports, const std::string& engine,
                                     const std::string& cluster) {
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
  std::vector<Job> attempts;
  while (auto job = job_of_reports(reports)) {
    // The newest is among them even if it ends before it starts.
    const auto first = std::min(
        std::ranges::lower_bound(reports, *job->start_time, {}, &DaemonReport::end_time), reports.end() - 1);
    attempts.push_back(std::move(*job));
    reports.erase(first, reports.end());
  }
  return attempts;
}

}  // namespace jobperf::sources
