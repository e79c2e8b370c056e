#include <fmt/core.h>

#include "analysis/rules/rule.hpp"
#include "model/host_list.hpp"

namespace jobperf::rules {
namespace {

// Only a note: accounting does not see ranks that were started behind the scheduler's back.
Outcome idle_by_accounting(const Report& report) {
  const auto idle = nodes_without_steps(report.job);
  if (idle.empty() || !report.used.cpu().estimate) return std::nullopt;
  return Finding{
      Level::note,
      fmt::format("No step ran on {}. Unless the work got there some other way, ask for fewer nodes.",
                  compress_hosts(idle))};
}

}  // namespace

Outcome idle_node(const Case& job) {
  constexpr double idle_cores = 0.02;
  const Report& report = job.report;
  if (report.used.cpu().is_partial()) return std::nullopt;
  if (report.nodes.empty()) return idle_by_accounting(report);
  const auto has_busy_gpu = [](const GpuReport& gpu) {
    return gpu.totals.utilization_mean_percent.estimate.value_or(0) >= 1;
  };
  std::vector<std::string> idle;
  double seen_cpu_seconds = 0;
  for (const auto& node : report.nodes) {
    seen_cpu_seconds += node.values[Metric::cpu].value_or(0);
    if (node.status == NodeStatus::ok && node.cpu_coverage >= 1 && node.cores_mean.value_or(1) < idle_cores &&
        std::ranges::none_of(node.gpus.items, has_busy_gpu))
      idle.push_back(node.allocation.name);
  }
  // What only accounting saw may have run anywhere.
  if (idle.empty() || idle.size() == report.nodes.size() ||
      seen_cpu_seconds < report.used.cpu().estimate.value_or(0) * 0.9)
    return std::nullopt;
  return Finding{Level::warning,
                 fmt::format("Nothing has run on {}{}. Start the work on every node, or ask for fewer.",
                             compress_hosts(idle), job.so_far())};
}

}  // namespace jobperf::rules
