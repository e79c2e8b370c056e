#include <algorithm>

#include "analysis/gpu_usage.hpp"
#include "view/json_object.hpp"

namespace jobperf::view {
namespace {

Json gpu_process_json(const GpuProcess& process, Object object) {
  object.set("pid", process.pid);
  object.set("name", process.name);
  object.figure("memory_bytes", process.memory_bytes);
  return object.take();
}

Json gpu_json(const GpuReport& gpu, Object object) {
  const GpuSample& latest = gpu.latest;
  object.text("uuid", latest.uuid, "the site's summary calls it GPU " + gpu.label);
  object.text("model", latest.model, latest.problem.empty() ? "its source does not say" : latest.problem);
  object.figure("number", {latest.number, "its source does not say"});
  object.set("label", gpu_label(gpu));
  object.set("mig", latest.is_mig);
  object.set("shared", latest.is_shared);
  object.figure("utilization_mean_percent", gpu.totals.utilization_mean_percent.estimate);
  object.figure("memory_peak_bytes", gpu.totals.memory_peak_bytes.estimate);
  for (const auto& info : gpu_metric_table) object.figure(std::string(info.name), latest.values[info.metric]);
  object.list("throttle_reasons", latest.throttle_reasons,
              [](const std::string& reason, const Object& /*entry*/) { return reason; });
  object.list("processes", latest.processes, gpu_process_json);
  return object.take();
}

void add_process(const NodeReport& node, const Process& process, Object& object) {
  object.set("pid", process.pid);
  object.set("name", process.name);
  object.set("state", process.state);
  object.figure("cores", process.cores);
  object.figure("cpu_seconds", process.cpu_seconds);
  object.figure("memory_bytes", process.memory_bytes);
  object.figure("gpu_memory_bytes", gpu_memory_of(process.pid, node));
  object.figure("threads", process.threads);
}

Json detailed_process_json(const NodeReport& node, const Process& process, Object object) {
  const std::string unrecorded = "it is known only of a scheduler's running job";
  const auto live = [&](const Figure& figure) { return node.detail_time ? figure : Absent{unrecorded}; };
  add_process(node, process, object);
  object.figure("parent_pid", live(process.parent));
  object.text("step", process.step, node.detail_time ? "the job has no steps" : unrecorded);
  object.text("allowed_cpus", process.allowed_cpus, node.detail_time ? "it has ended" : unrecorded);
  object.figure("read_bytes_per_second", live(process.read_rate));
  object.figure("written_bytes_per_second", live(process.write_rate));
  object.text("command", process.command, unrecorded);
  return object.take();
}

}  // namespace

Json node_json(const NodeReport& node, bool with_processes, Object object) {
  object.set("name", node.allocation.name);
  object.set("status", name_of(node.status));
  object.text("method", node.method, node.reason);
  object.time("sample_time", node.sample_time, node.reason);
  object.figure("cores", node.allocation.cores);
  object.figure("memory_limit_bytes", node.allocation.memory_bytes);
  object.figure("coverage_percent", std::min(node.cpu_coverage, node.memory_coverage) * 100);
  object.figure("cores_mean", node.cores_mean);
  object.figure("cores_now", node.rates[Metric::cpu]);
  object.figure("memory_mean_bytes", node.means[Metric::memory]);
  for (const auto& info : metric_table) object.figure(std::string(info.name), node.values[info.metric]);
  // Always a list, so that a reader can loop over it.
  object.list("gpus", Listing<GpuReport>{.items = node.gpus.items}, gpu_json);
  if (with_processes) {
    object.list("process_list", Listing<Process>{.items = node.processes},
                [&](const Process& process, Object entry) {
                  return detailed_process_json(node, process, std::move(entry));
                });
  }
  return object.take();
}

std::string json_processes(const Report& report) {
  Reasons unused;
  Json list = Json::array();
  const auto add_part = [&](const Report& part) {
    for (const auto& node : part.nodes) {
      for (const auto& process : node.processes) {
        Object object("", unused);
        object.set("job_id", part.job.id);
        object.set("node", node.allocation.name);
        object.time("time", node.processes_time, "");
        add_process(node, process, object);
        list.push_back(object.take());
      }
    }
  };
  add_part(report);
  std::ranges::for_each(report.parts, add_part);
  return dump(list, JsonLayout::one_line);
}

}  // namespace jobperf::view
