#include "daemon/metrics.hpp"

#include <functional>

#include "probe/network_traffic.hpp"
#include "probe/procfs.hpp"
#include "view/exposition.hpp"

namespace jobperf::daemon {
namespace {

using view::label;
using view::Labelled;

constexpr auto as_gauge = MetricKind::gauge;
constexpr auto as_counter = MetricKind::counter;

void add_gpu_metrics(const std::vector<Labelled<TrackedJob>>& jobs, view::Exposition& text) {
  std::vector<Labelled<GpuSample>> samples;
  std::vector<Labelled<GpuDetails>> details;
  std::vector<Labelled<GpuDetails>> described;
  for (const auto& [job_labels, job] : jobs) {
    for (size_t i = 0; i < job->gpus().dcgm_names().size(); ++i) {
      const GpuTimeline& gpu = job->report().measured.gpus.at(i);
      const GpuDetails& detail = job->report().details_of(gpu);
      const std::string labels = job_labels + "," + label("gpu", gpu.latest.uuid);
      samples.push_back({labels, &gpu.latest});
      details.push_back({labels, &detail});
      described.push_back({labels + "," + label("model", gpu.latest.model) + "," +
                               label("index", std::to_string(detail.index)),
                           &detail});
    }
  }
  text.set_prefix("jobperf_job_gpu_");
  text.add("info", as_gauge, "What the GPU is", described, [](const GpuDetails& /*gpu*/) { return 1; });
  text.add_all(gpu_metric_table, samples, std::mem_fn(&GpuSample::values));
  text.add_all(gpu_event_table, details, std::mem_fn(&GpuDetails::events));
}

void add_traffic(const std::string& kind, const std::vector<probe::Traffic>& devices,
                 const std::string& node_label, view::Exposition& text) {
  std::vector<Labelled<probe::Traffic>> items;
  items.reserve(devices.size());
  for (const auto& device : devices)
    items.push_back({node_label + "," + label("device", device.device), &device});
  text.add(kind + "_receive_bytes", as_counter, "Bytes that the whole node received", items,
           std::mem_fn(&probe::Traffic::received_bytes));
  text.add(kind + "_transmit_bytes", as_counter, "Bytes that the whole node sent", items,
           std::mem_fn(&probe::Traffic::sent_bytes));
}

}  // namespace

std::string job_metrics(const std::list<TrackedJob>& jobs) {
  std::vector<Labelled<TrackedJob>> items;
  std::vector<Labelled<TrackedJob>> described;
  std::vector<Labelled<TrackedJob>> tasks;
  for (const auto& tracked : jobs) {
    if (!tracked.may_be_there()) continue;
    const LocalJob& job = tracked.report().job;
    items.push_back(
        {label("job_id", job.id) + "," + label("user", job.user) + "," + label("node", tracked.report().node),
         &tracked});
    described.push_back({items.back().labels + "," + label("cluster", job.cluster) + "," +
                             label("engine", job.engine) + "," + label("account", job.account) + "," +
                             label("partition", job.partition),
                         &tracked});
    if (!job.array_task.empty())
      tasks.push_back({items.back().labels + "," + label("task", job.array_task), &tracked});
  }
  view::Exposition text;
  text.add("info", as_gauge, "What the job is", described, [](const TrackedJob& /*job*/) { return 1; });
  text.add("array_task_info", as_gauge, "The array's task whose raw id would name the whole array", tasks,
           [](const TrackedJob& /*job*/) { return 1; });
  text.add("sample_time_seconds", as_gauge, "When its totals were last read", items,
           [](const TrackedJob& job) { return job.report().totals_time; });
  text.add("start_time_seconds", as_gauge, "When the job came to the node", items,
           [](const TrackedJob& job) { return job.report().start_time; });
  text.add("cores", as_gauge, view::cores_help, items,
           [](const TrackedJob& job) { return job.report().job.cores; });
  text.add("memory_limit_bytes", as_gauge, view::memory_limit_help, items,
           [](const TrackedJob& job) { return job.report().job.memory_limit_bytes; });
  for (const auto& info : metric_table) {
    text.add(info.name, info.kind, info.help, items,
             [&](const TrackedJob& job) { return Figure(job.host().latest(info), ""); });
  }
  add_gpu_metrics(items, text);
  return text.take();
}

std::string node_metrics(const ServiceStatus& status) {
  const std::string node = label("node", status.node);
  view::Exposition text;
  text.set_prefix("jobperf_node_");
  add_traffic("network", probe::parse_interface_traffic(probe::Procfs().system_file("net/dev")), node, text);
  add_traffic("infiniband", probe::read_infiniband_traffic(), node, text);

  text.set_prefix("jobperfd_");
  const std::vector<Labelled<ServiceStatus>> service{{node, &status}};
  text.add("jobs", as_gauge, "Jobs on the node", service, std::mem_fn(&ServiceStatus::jobs));
  text.add("last_sample_time_seconds", as_gauge, "When the jobs were last sampled", service,
           std::mem_fn(&ServiceStatus::last_sample_time));
  text.add("stuck_calls", as_gauge, "Reads of a process, and lookups of a user, that have not returned",
           service, std::mem_fn(&ServiceStatus::stuck_calls));
  text.add("unreadable_files", as_gauge, "Its own files that it cannot read, and has kept", service,
           std::mem_fn(&ServiceStatus::unreadable_files));

  std::vector<Labelled<DeliveryStatus>> deliveries;
  deliveries.reserve(status.deliveries.size());
  for (const auto& delivery : status.deliveries)
    deliveries.push_back({node + "," + label("destination", delivery.destination), &delivery});
  text.set_prefix("jobperfd_delivery_");
  text.add("up", as_gauge, "Whether the last delivery succeeded", deliveries,
           [](const DeliveryStatus& one) { return one.problem.empty() ? 1 : 0; });
  text.add("failures", as_counter, "Rounds of deliveries that failed", deliveries,
           std::mem_fn(&DeliveryStatus::failures));
  text.add("waiting", as_gauge, "Reports and snapshots that wait on the node", deliveries,
           [](const DeliveryStatus& one) { return one.queue.items; });
  text.add("refused", as_gauge, "Those that wait because of their owners, as for a full quota", deliveries,
           std::mem_fn(&DeliveryStatus::refused));
  text.add("waiting_bytes", as_gauge, "Disk space that they take", deliveries,
           [](const DeliveryStatus& one) { return one.queue.bytes; });
  text.add("dropped", as_counter, "Those lost to the queue's limit", deliveries,
           [](const DeliveryStatus& one) { return one.queue.dropped; });
  return text.take();
}

}  // namespace jobperf::daemon
