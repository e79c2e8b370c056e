#include "view/prometheus.hpp"

#include <functional>

#include "view/exposition.hpp"

namespace jobperf::view {

std::string prometheus_text(const Report& report) {
  std::vector<Labelled<Report>> jobs;
  std::vector<Labelled<NodeReport>> nodes;
  std::vector<Labelled<GpuSample>> gpus;
  const auto add_nodes = [&](const Report& part) {
    jobs.push_back({label("job_id", part.job.id), &part});
    if (part.job.has_ended() && !report.job.has_ended()) return;  // its figures would pass for present ones
    for (const auto& node : part.nodes) {
      nodes.push_back({label("job_id", part.job.id) + "," + label("node", node.allocation.name), &node});
      for (const auto& gpu : node.gpus.items) {
        gpus.push_back(
            {nodes.back().labels + "," + label("gpu", gpu.label.empty() ? gpu.latest.uuid : gpu.label),
             &gpu.latest});
      }
    }
  };
  if (report.parts.empty()) add_nodes(report);
  for (const auto& part : report.parts) add_nodes(part);

  constexpr auto gauge = MetricKind::gauge;
  Exposition text;
  text.add("running", gauge, "Whether the job runs", jobs,
           [](const Report& part) { return part.job.is_running() ? 1 : 0; });
  text.add("node_up", gauge, "Whether the node's figures are complete", nodes,
           [](const NodeReport& node) { return node.status == NodeStatus::ok ? 1 : 0; });
  text.add("cores", gauge, cores_help, nodes, [](const NodeReport& node) { return node.allocation.cores; });
  text.add("memory_limit_bytes", gauge, memory_limit_help, nodes,
           [](const NodeReport& node) { return node.allocation.memory_bytes; });
  text.add_all(metric_table, nodes, std::mem_fn(&NodeReport::values));
  text.set_prefix("jobperf_job_gpu_");
  text.add_all(gpu_metric_table, gpus, std::mem_fn(&GpuSample::values));
  return text.take();
}

}  // namespace jobperf::view
