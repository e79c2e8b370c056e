#include "view/json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "view/checks.hpp"
#include "view/job_list.hpp"
#include "view/json_object.hpp"

namespace jobperf::view {
namespace {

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

Json requested_json(const Report& report, Reasons& reasons) {
  const Job& job = report.job;
  Object object("requested", reasons);
  Resources held = job.requested;
  held.gpus = report.gpus;
  object.resources(held);
  object.figure("cores_asked", job.cores_asked);
  if (job.gpu_shards) object.figure("gpu_shards", job.gpu_shards);
  if (job.gpu_mps) object.figure("gpu_mps", job.gpu_mps);
  return object.take();
}

// Nothing is known of what nobody saw, not even that it was at least zero.
Figure lower_bound_of(const Total& total) {
  return total.estimate || total.lower > 0 ? Figure(total.lower) : total.estimate;
}

Figure upper_bound_of(const Total& total) {
  return total.upper || !total.upper.given_reason().empty() ? total.upper : Absent{"nothing bounds it"};
}

// Only those of which something is known.
Json totals_json(const Usage& used, Reasons& reasons) {
  Json json = Json::object();
  const auto add = [&](const std::string& name, const Total& total) {
    if (!total.estimate && !total.is_partial()) return;
    Object object("totals." + name, reasons);
    const auto amount = [&](const Figure& figure) {
      return figure && name.ends_with("_bytes") ? std::round(*figure) : figure;
    };
    object.figure("estimate", amount(total.estimate));
    object.figure("lower", amount(total.lower));
    object.figure("upper", amount(upper_bound_of(total)));
    object.set("origin", total.origin);
    object.figure("coverage_percent", total.coverage * 100);
    object.set("unseen", total.unseen);
    json[name] = object.take();
  };
  for (const auto& info : metric_table) {
    if (has_total(info)) add(std::string(info.name), used[info.metric]);
  }
  add("gpu_utilization_mean_percent", used.gpus.utilization_mean_percent);
  add("gpu_utilization_peak_percent", used.gpus.utilization_peak_percent);
  add("gpu_memory_peak_bytes", used.gpus.memory_peak_bytes);
  add("gpu_energy_joules", used.gpus.energy_joules);
  return json;
}

Json used_json(const Report& report, Reasons& reasons) {
  const Usage& used = report.used;
  const auto source = [](const Figure& figure, MeasuredBy by) {
    return figure ? std::string(name_of(by)) : "";
  };
  Object object("used", reasons);
  object.figure("walltime_seconds", used.walltime_seconds);
  object.figure("cpu_seconds", used.cpu().estimate);
  object.text("cpu_source", source(used.cpu().estimate, used.cpu().measured_by),
              used.cpu().estimate.reason());
  object.figure("cpu_user_seconds", used.cpu_user_seconds);
  object.figure("cpu_system_seconds", used.cpu_system_seconds);
  object.figure("cores_mean", used.cores_mean);
  object.figure("cores_now", used.cores_now);
  object.time("measured_since", used.measured_since, "no node was sampled");
  object.figure("memory_bytes", used.memory_bytes);
  object.figure("memory_peak_bytes", used.memory_peak().estimate);
  object.text("memory_source", source(used.memory_peak().estimate, used.memory_peak().measured_by),
              used.memory_peak().estimate.reason());
  object.figure("memory_peak_lower_bytes", lower_bound_of(used.memory_peak()));
  object.figure("memory_peak_upper_bytes", upper_bound_of(used.memory_peak()));
  object.set("memory_peak_is_estimate",
             used.memory_peak().measured_by == MeasuredBy::accounting || peak_is_uncertain(report));
  object.figure("memory_peak_seff_bytes", used.largest_step_bytes);
  object.figure("memory_peak_clemson_bytes", used.largest_task_sweep_bytes);
  object.figure("read_bytes", used[Metric::read].estimate);
  object.figure("written_bytes", used[Metric::written].estimate);
  object.figure("oom_kills", used[Metric::oom_kills].estimate);
  object.figure("gpus_mean", used.gpus.busy_mean);
  object.figure("gpu_utilization_mean_percent", used.gpus.utilization_mean_percent.estimate);
  object.figure("gpu_utilization_peak_percent", used.gpus.utilization_peak_percent.estimate);
  object.figure("gpu_memory_peak_bytes", used.gpus.memory_peak_bytes.estimate);
  object.figure("gpu_memory_peak_percent", used.gpus.memory_percent);
  object.figure("gpu_energy_joules", used.gpus.energy_joules.estimate);
  object.figure("gpu_energy_wh", ratio(used.gpus.energy_joules.estimate, joules_per_watt_hour));
  object.figure("all_attempts_core_seconds", report.core_seconds_all_attempts);
  object.set("incomplete", used.incomplete);
  object.set("owner_can_change", report.custody != Custody::nobody);
  object.figure("coverage_percent",
                report.job.has_started()
                    ? Figure(std::min(used.cpu().coverage, used.memory_peak().coverage) * 100)
                    : used.walltime_seconds);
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
  object.set("kept_by_site", facts->is_the_sites);
  object.figure("samples", facts->samples);
  object.figure("interval_seconds", facts->interval_seconds);
  object.set("first_time", format_rfc3339(facts->first_time));
  object.set("last_time", format_rfc3339(facts->last_time));
  return object.take();
}

Json step_json(const Step& step, Object object) {
  object.set("id", step.id);
  object.set("name", step.name);
  object.set("state", step.state);
  object.set("spans_job", step.spans_job);
  object.figure("tasks", step.tasks);
  object.time("start_time", step.start_time, "the scheduler does not say");
  object.time("end_time", step.end_time, "the step has not ended");
  object.figure("cpu_seconds", step.cpu_seconds);
  object.figure("memory_peak_bytes", step.memory_peak_bytes);
  object.figure("largest_task_bytes", step.largest_task_bytes);
  return object.take();
}

Json reports_json(const std::vector<Report>& reports);

Json report_json(const Report& report) {
  Reasons reasons;
  Json json;
  json["schema"] = schema;
  json["time"] = format_rfc3339(report.time);
  json["job"] = job_json(report, reasons);
  json["requested"] = requested_json(report, reasons);
  json["used"] = used_json(report, reasons);
  json["totals"] = totals_json(report.used, reasons);
  json["efficiency"] = efficiency_json(report.efficiency, reasons);
  json["nodes"] = list_json(
      "nodes", report.nodes,
      [&](const NodeReport& node, Object object) {
        return node_json(node, report.shows_processes, std::move(object));
      },
      reasons);
  json["steps"] = list_json("steps", report.job.steps, step_json, reasons);
  json["parts"] = reports_json(report.parts);
  json["earlier_attempts"] = reports_json(report.earlier_attempts);
  json["recording"] = recording_json(report.recording, reasons);
  add_programs_and_why_json(report, json, reasons);
  json["notes"] = report.notes;
  add_advice_json(report, json, reasons);
  json["absent"] = reasons;
  return json;
}

Json reports_json(const std::vector<Report>& reports) {
  Json list = Json::array();
  for (const auto& report : reports) list.push_back(report_json(report));
  return list;
}

}  // namespace

std::string json_report(const Report& report, JsonLayout layout) {
  return dump(report_json(report), layout);
}

std::string json_reports(const std::vector<Report>& reports) {
  return dump(reports_json(reports), JsonLayout::indented);
}

std::string json_listed_reports(const std::vector<Listed>& rows) {
  std::string text = "[";
  for (const auto& row : rows) text.append(text.size() > 1 ? ",\n" : "\n").append(trim(row.json));
  return text + "\n]\n";
}

std::string json_groups(const std::vector<Listed>& rows, const std::string& group_by) {
  Json list = Json::array();
  for (const auto& row : rows) {
    Reasons unused;
    Object object("", unused);
    object.set(group_by, row.label);
    for (const auto& [name, figure] : named_figures(row.tally)) object.figure(name, figure);
    list.push_back(object.take());
  }
  return dump(list, JsonLayout::indented);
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
