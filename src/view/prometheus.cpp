#include "view/prometheus.hpp"

#include <fmt/core.h>

#include "view/printable.hpp"

namespace jobperf::view {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char character : printable(value)) {
    if (character == '"' || character == '\\') text += '\\';
    text += character;
  }
  return text + '"';
}

template <class Item>
struct Labelled {
  std::string labels;
  const Item* item;
};

template <class Item, class Read>
std::string family(std::string_view name, MetricKind kind, std::string_view help,
                   const std::vector<Labelled<Item>>& items, const Read& read) {
  const bool counts = kind == MetricKind::counter;
  const std::string whole_name = fmt::format("jobperf_job_{}{}", name, counts ? "_total" : "");
  std::string series;
  for (const auto& [labels, item] : items) {
    if (const Figure value = read(*item)) series += fmt::format("{}{{{}}} {}\n", whole_name, labels, *value);
  }
  if (series.empty()) return "";
  return fmt::format("# HELP {0} {1}.\n# TYPE {0} {2}\n{3}", whole_name, help, counts ? "counter" : "gauge",
                     series);
}

}  // namespace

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
  std::string text = family("running", gauge, "Whether the job runs", jobs,
                            [](const Report& part) { return part.job.is_running() ? 1 : 0; });
  text += family("node_up", gauge, "Whether the node's figures are complete", nodes,
                 [](const NodeReport& node) { return node.status == NodeStatus::ok ? 1 : 0; });
  text += family("cores", gauge, "CPUs that the job holds", nodes,
                 [](const NodeReport& node) { return node.allocation.cores; });
  text += family("memory_limit_bytes", gauge, "Memory that the job may hold", nodes,
                 [](const NodeReport& node) { return node.allocation.memory_bytes; });
  for (const auto& info : metric_table) {
    text += family(info.name, info.kind, info.help, nodes,
                   [&](const NodeReport& node) { return node.values[info.metric]; });
  }
  for (const auto& info : gpu_metric_table) {
    text += family(fmt::format("gpu_{}", info.name), info.kind, info.help, gpus,
                   [&](const GpuSample& gpu) { return gpu.values[info.metric]; });
  }
  return text;
}

}  // namespace jobperf::view
