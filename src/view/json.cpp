#include "view/json.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "model/host_list.hpp"
#include "model/units.hpp"
#include "view/checks.hpp"

namespace jobperf::view {
namespace {

using Json = nlohmann::ordered_json;
using Reasons = std::map<std::string, std::string>;

constexpr int schema = 1;

// Builds one object, and files the reason for each of its nulls under that null's path.
class Object {
 public:
  Object(std::string path, Reasons& reasons) : path_(std::move(path)), reasons_(&reasons) {}

  void set(const std::string& key, Json value) { json_[key] = std::move(value); }

  void absent(const std::string& key, const std::string& reason) {
    json_[key] = nullptr;
    (*reasons_)[path_ + "." + key] = reason;
  }

  void figure(const std::string& key, const Figure& figure) {
    if (!figure) return absent(key, figure.reason());
    constexpr double largest_exact_integer = 9e15;
    const double value = key.ends_with("_bytes") ? std::round(*figure) : std::round(*figure * 1e4) / 1e4;
    const bool is_whole = value == std::floor(value) && std::abs(value) < largest_exact_integer;
    set(key, is_whole ? Json(std::llround(value)) : Json(value));
  }

  void time(const std::string& key, std::optional<double> time, const std::string& reason) {
    time ? set(key, format_rfc3339(*time)) : absent(key, reason);
  }

  void text(const std::string& key, const std::string& text, const std::string& reason) {
    text.empty() ? absent(key, reason) : set(key, text);
  }

  // The object for an entry of the list under `key`.
  Object entry(const std::string& key, size_t index) const {
    return {path_ + "." + key + "." + std::to_string(index), *reasons_};
  }

  template <class Item, class Convert>
  void list(const std::string& key, const Listing<Item>& listing, const Convert& convert) {
    if (listing.items.empty() && !listing.absent.empty()) return absent(key, listing.absent);
    Json entries = Json::array();
    for (const auto& item : listing.items) entries.push_back(convert(item, entry(key, entries.size())));
    set(key, std::move(entries));
  }

  Json take() { return std::move(json_); }

 private:
  std::string path_;
  Reasons* reasons_;
  Json json_ = Json::object();
};

Json job_json(const Report& report, Reasons& reasons) {
  constexpr std::array kinds{"single", "array", "heterogeneous"};
  const std::string unsaid = "the scheduler does not say";
  const Job& job = report.job;
  const std::string unended = job.has_ended() ? unsaid : "the job has not ended";
  Object object("job", reasons);
  object.set("id", job.id);
  object.set("raw_id", job.raw_id);
  object.text("cluster", job.cluster, unsaid);
  object.time("submit_time", job.submit_time, unsaid);
  object.set("attempt", job.attempt);
  object.set("name", job.name);
  object.text("user", job.user, unsaid);
  object.set("state", job.state);
  object.set("engine", job.engine);
  object.set("kind", kinds.at(static_cast<size_t>(report.kind)));
  object.figure("count", job.task_count);
  object.text("reason", job.reason, "the scheduler gives none");
  object.text("account", job.account, unsaid);
  object.text("partition", job.partition, unsaid);
  object.text("node_list", compress_hosts(job.node_names()),
              report.parts.empty() ? "it holds no nodes" : "see its parts");
  object.time("start_time", job.start_time, report.used.walltime_seconds.reason());
  object.time("end_time", job.end_time, unended);
  object.figure("exit_code", {job.exit_code, unended});
  object.figure("exit_signal", {job.exit_signal, unended});
  return object.take();
}

Json requested_json(const Job& job, Reasons& reasons) {
  Object object("requested", reasons);
  object.figure("nodes", job.requested.nodes);
  object.figure("cores", job.requested.cores);
  object.figure("memory_bytes", job.requested.memory_bytes);
  object.figure("gpus", job.requested.gpus);
  object.figure("walltime_seconds", job.requested.walltime_seconds);
  object.figure("cores_asked", job.cores_asked);
  return object.take();
}

Json used_json(const Report& report, Reasons& reasons) {
  const Usage& used = report.used;
  const auto source = [](const Figure& figure, Source from) {
    return figure ? std::string(name_of(from)) : "";
  };
  Object object("used", reasons);
  object.figure("walltime_seconds", used.walltime_seconds);
  object.figure("cpu_seconds", used.cpu_seconds);
  object.text("cpu_source", source(used.cpu_seconds, used.cpu_source), used.cpu_seconds.reason());
  object.figure("cores_mean", used.cores_mean);
  object.figure("cores_now", used.cores_now);
  object.time("measured_since", used.measured_since, "no node was sampled");
  object.figure("memory_bytes", used.memory_bytes);
  object.figure("memory_peak_bytes", used.memory_peak_bytes);
  object.text("memory_source", source(used.memory_peak_bytes, used.memory_source),
              used.memory_peak_bytes.reason());
  object.figure("memory_peak_lower_bytes", used.memory_peak_lower_bytes);
  object.figure("memory_peak_upper_bytes", used.memory_peak_upper_bytes);
  object.figure("memory_peak_seff_bytes", used.largest_step_bytes);
  object.figure("memory_peak_clemson_bytes", used.largest_task_sweep_bytes);
  object.figure("read_bytes", used.read_bytes);
  object.figure("written_bytes", used.written_bytes);
  object.figure("oom_kills", used.oom_kills);
  object.figure("gpus_mean", used.gpus.busy_mean);
  object.figure("gpu_utilization_mean_percent", used.gpus.utilization_mean_percent);
  object.figure("gpu_utilization_peak_percent", used.gpus.utilization_peak_percent);
  object.figure("gpu_memory_peak_bytes", used.gpus.memory_peak_bytes);
  object.figure("gpu_memory_peak_percent", used.gpus.memory_percent);
  object.figure("gpu_energy_joules", used.gpus.energy_joules);
  object.figure("gpu_energy_wh", ratio(used.gpus.energy_joules, joules_per_watt_hour));
  object.figure("all_attempts_core_seconds", report.core_seconds_all_attempts);
  object.set("incomplete", used.incomplete);
  return object.take();
}

Json efficiency_json(const Efficiency& efficiency, Reasons& reasons) {
  Object object("efficiency", reasons);
  object.figure("walltime_percent", efficiency.walltime);
  object.figure("cpu_percent", efficiency.cpu);
  object.figure("cpu_of_asked_percent", efficiency.cpu_of_asked);
  object.figure("memory_percent", efficiency.memory);
  return object.take();
}

Json recording_json(const std::optional<RecordingFacts>& facts, Reasons& reasons) {
  if (!facts) {
    reasons["recording"] = "no recording was used";
    return nullptr;
  }
  Object object("recording", reasons);
  object.figure("samples", facts->samples);
  object.figure("interval_seconds", facts->interval_seconds);
  object.set("first_time", format_rfc3339(facts->first_time));
  object.set("last_time", format_rfc3339(facts->last_time));
  return object.take();
}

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
  object.set("mig", latest.is_mig);
  object.set("shared", latest.is_shared);
  object.figure("utilization_mean_percent", gpu.utilization_mean_percent);
  object.figure("memory_peak_bytes", gpu.memory_peak_bytes);
  for (const auto& info : gpu_metric_table) object.figure(std::string(info.name), latest.values[info.metric]);
  object.list("throttle_reasons", latest.throttle_reasons,
              [](const std::string& reason, const Object& /*entry*/) { return reason; });
  object.list("processes", latest.processes, gpu_process_json);
  return object.take();
}

Json node_json(const NodeReport& node, Object object) {
  object.set("name", node.allocation.name);
  object.set("status", name_of(node.status));
  object.text("method", node.sources ? node.sources->method : "", node.reason);
  object.time("sample_time", node.sample_time, node.reason);
  object.figure("cores", node.allocation.cores);
  object.figure("memory_limit_bytes", node.allocation.memory_bytes);
  object.figure("cores_mean", node.cores_mean);
  object.figure("cores_now", node.rates[Metric::cpu]);
  object.figure("memory_mean_bytes", node.memory_mean_bytes);
  for (const auto& info : metric_table) object.figure(std::string(info.name), node.values[info.metric]);
  // Always a list, so that a reader can loop over it.
  object.list("gpus", Listing<GpuReport>{.items = node.gpus.items}, gpu_json);
  return object.take();
}

Json process_json(const Job& job, const NodeReport& node, const Process& process, Object object) {
  Figure gpu_memory;
  for (const auto& gpu : node.gpus.items) {
    for (const auto& user : gpu.latest.processes.items) {
      if (user.pid == process.pid) gpu_memory.add(user.memory_bytes);
    }
  }
  object.set("job_id", job.id);
  object.set("node", node.allocation.name);
  object.time("time", node.processes_time, "");
  object.set("pid", process.pid);
  object.set("name", process.name);
  object.set("state", process.state);
  object.figure("cores", process.cores);
  object.figure("cpu_seconds", process.cpu_seconds);
  object.figure("memory_bytes", process.memory_bytes);
  object.figure("gpu_memory_bytes", gpu_memory);
  object.figure("threads", process.threads);
  return object.take();
}

Json step_json(const Step& step, Object object) {
  object.set("id", step.id);
  object.set("name", step.name);
  object.set("state", step.state);
  object.figure("tasks", step.tasks);
  object.time("start_time", step.start_time, "the scheduler does not say");
  object.time("end_time", step.end_time, "the step has not ended");
  object.figure("cpu_seconds", step.cpu_seconds);
  object.figure("memory_peak_bytes", step.memory_peak_bytes);
  object.figure("largest_task_bytes", step.largest_task_bytes);
  return object.take();
}

template <class Item>
Json list_json(const std::string& path, const std::vector<Item>& items, Json (*convert)(const Item&, Object),
               Reasons& reasons) {
  Json list = Json::array();
  for (const auto& item : items)
    list.push_back(convert(item, Object(path + "." + std::to_string(list.size()), reasons)));
  return list;
}

Json reports_json(const std::vector<Report>& reports);

Json report_json(const Report& report) {
  Reasons reasons;
  Json json;
  json["schema"] = schema;
  json["time"] = format_rfc3339(report.time);
  json["job"] = job_json(report, reasons);
  json["requested"] = requested_json(report.job, reasons);
  json["used"] = used_json(report, reasons);
  json["efficiency"] = efficiency_json(report.efficiency, reasons);
  json["nodes"] = list_json("nodes", report.nodes, node_json, reasons);
  json["steps"] = list_json("steps", report.job.steps, step_json, reasons);
  json["parts"] = reports_json(report.parts);
  json["earlier_attempts"] = reports_json(report.earlier_attempts);
  json["recording"] = recording_json(report.recording, reasons);
  json["notes"] = report.notes;
  json["findings"] = Json::array();
  for (const auto& [id, severity, message] : report.findings) {
    json["findings"].push_back(
        {{"id", id}, {"severity", severity == Severity::warning ? "warning" : "note"}, {"message", message}});
  }
  json["suggested"] = nullptr;
  reasons["suggested"] = "this version suggests no request";
  json["absent"] = reasons;
  return json;
}

Json reports_json(const std::vector<Report>& reports) {
  Json list = Json::array();
  for (const auto& report : reports) list.push_back(report_json(report));
  return list;
}

std::string dump(const Json& json, JsonLayout layout) {
  constexpr bool ascii_only = true;  // so that no byte of a job's name can act on a terminal
  return json.dump(layout == JsonLayout::indented ? 2 : -1, ' ', ascii_only, Json::error_handler_t::replace) +
         "\n";
}

}  // namespace

std::string json_report(const Report& report, JsonLayout layout) {
  return dump(report_json(report), layout);
}

std::string json_reports(const std::vector<Report>& reports) {
  return dump(reports_json(reports), JsonLayout::indented);
}

std::string json_recordings(const std::vector<RecordingSummary>& summaries) {
  Json list = Json::array();
  for (const auto& summary : summaries) {
    Reasons unused;
    Object object("", unused);
    object.set("job_id", summary.job_id);
    object.text("cluster", summary.cluster, "");
    object.set("name", summary.name);
    object.set("state", summary.state);
    object.time("start_time", summary.start_time, "");
    object.time("last_time", summary.last_time, "");
    object.figure("walltime_seconds", summary.walltime_seconds);
    object.figure("cpu_seconds", summary.cpu_seconds);
    object.figure("memory_peak_bytes", summary.memory_peak_bytes);
    object.figure("samples", summary.samples);
    object.set("format", summary.is_clemsons ? "clemson" : "jobperf");
    list.push_back(object.take());
  }
  return dump(list, JsonLayout::indented);
}

std::string json_processes(const Report& report) {
  Reasons unused;
  Json list = Json::array();
  const auto add_part = [&](const Report& part) {
    for (const auto& node : part.nodes) {
      for (const auto& process : node.processes)
        list.push_back(process_json(part.job, node, process, Object("", unused)));
    }
  };
  add_part(report);
  std::ranges::for_each(report.parts, add_part);
  return dump(list, JsonLayout::one_line);
}

std::string json_text(std::string_view text) {
  std::string quoted = dump(text, JsonLayout::one_line);
  quoted.pop_back();
  return quoted;
}

std::string json_checks(const std::vector<Check>& checks) {
  Json list = Json::array();
  for (const auto& check : checks) {
    list.push_back(
        {{"subject", check.subject}, {"verdict", name_of(check.verdict)}, {"detail", check.detail}});
  }
  return dump({{"schema", schema}, {"checks", list}}, JsonLayout::indented);
}

}  // namespace jobperf::view
