#include <fmt/core.h>

#include <set>

#include "analysis/rules/rule.hpp"
#include "model/host_list.hpp"

namespace jobperf::rules {
namespace {

// Only a note: accounting does not see ranks that were started behind the scheduler's back.
Outcome nodes_without_steps(const Report& report) {
  std::set<std::string_view> used;
  std::set<const std::vector<std::string>*> lists;  // thousands of steps may share one
  for (const auto& step : report.job.steps) {
    if (step.nodes->empty()) return std::nullopt;
    const bool worked = !step.spans_job || step.nodes->size() == 1 || step.cpu_seconds.value_or(0) >= 1;
    if (worked && lists.insert(step.nodes.get()).second) used.insert(step.nodes->begin(), step.nodes->end());
  }
  auto idle = report.job.node_names();
  std::erase_if(idle, [&](const std::string& name) { return used.contains(name); });
  if (idle.empty() || used.empty() || !report.job.has_ended() || !report.used.cpu().estimate)
    return std::nullopt;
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
  if (report.nodes.empty()) return nodes_without_steps(report);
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
