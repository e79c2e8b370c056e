#include "analysis/task_spread.hpp"
#include "analysis/waiting.hpp"
#include "view/json_object.hpp"

namespace jobperf::view {
namespace {

Json findings_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const auto& finding : findings) {
    list.push_back({{"id", info_of(finding.rule).id},
                    {"severity", name_of(finding.level)},
                    {"message", finding.message}});
  }
  return list;
}

Json phase_json(const Phase& phase, Object object) {
  object.time("start_time", phase.start_time, "");
  object.time("end_time", phase.end_time, "");
  object.figure("cores_mean", phase.cores);
  object.figure("memory_peak_bytes", phase.memory_bytes);
  object.figure("gpu_utilization_mean_percent",
                phase.gpu_percent ? phase.gpu_percent : Absent{"none was measured"});
  return object.take();
}

std::string why_no_suggestion(const Report& report) {
  if (!report.job.has_started()) return report.used.walltime_seconds.reason();
  if (report.kind == JobKind::heterogeneous) return "each of its parts has its own";
  return report.job.is_command() ? "nothing was requested" : "see the job's own report";
}

Json ids_json(const std::vector<const Report*>& tasks) {
  Json list = Json::array();
  for (const Report* task : tasks) list.push_back(task->job.id);
  return list;
}

Json array_json(const Report& report, Reasons& reasons) {
  const auto spread_json = [&](const std::string& name, const TaskSpread& spread) {
    Object object("array." + name, reasons);
    for (const auto& [key, value] :
         {std::pair("lowest", spread.lowest), {"median", spread.median}, {"highest", spread.highest}})
      object.figure(key, spread.counts.empty() ? Figure(Absent{"no task has this figure"}) : value);
    object.set("measured", spread.measured);
    object.set("counts", spread.counts);
    object.set("outliers", ids_json(spread.outliers));
    return object.take();
  };
  std::vector<const Report*> failed;
  for (const auto& task : report.parts) {
    if (has_failed(task.job)) failed.push_back(&task);
  }
  Object states("array.states", reasons);
  for (const auto& [state, count] : report.part_states) states.figure(state, count);
  const TaskSpreads spreads = spreads_of(report);
  return {{"states", states.take()},
          {"failed", ids_json(failed)},
          {"walltime_seconds", spread_json("walltime_seconds", spreads.walltime_seconds)},
          {"cpu_percent", spread_json("cpu_percent", spreads.cpu_percent)},
          {"memory_peak_bytes", spread_json("memory_peak_bytes", spreads.memory_peak_bytes)}};
}

}  // namespace

Json suggestion_json(const Suggestion& suggestion, double count, Reasons& reasons) {
  Resources totals = suggestion.directives.totals;
  for (Figure* amount :
       {&totals.nodes, &totals.cores, &totals.memory_bytes, &totals.gpus, &totals.walltime_seconds})
    *amount = ratio(*amount, 1, count);
  Object object("suggested", reasons);
  object.resources(totals);
  object.set("memory_basis", name_of(suggestion.memory_basis));
  object.set("memory_reason", suggestion.memory_reason);
  object.set("worth_showing", suggestion.is_worth_showing);
  object.set("directives", suggestion.directives.lines);
  object.set("command", suggestion.directives.command);
  object.set("runs", suggestion.runs);
  object.set("provisional", !suggestion.provisional.empty());
  object.set("remarks", suggestion.all_remarks());

  const Savings savings = suggestion.savings();
  Object saved("suggested.saves", reasons);
  saved.figure("core_hours", savings.core_hours * count);
  saved.figure("gpu_hours", savings.gpu_hours * count);
  saved.figure("memory_bytes", savings.memory_bytes * count);
  saved.figure("reserved_core_hours", savings.reserved_core_hours * count);
  saved.figure("reserved_gpu_hours", savings.reserved_gpu_hours * count);
  object.set("saves", saved.take());
  return object.take();
}

void add_array_advice_json(const ArrayAdvice& advice, Json& array, Reasons& reasons) {
  const auto tasks_json = [](const TaskList& tasks) {
    return Json{{"tasks", tasks.count}, {"options", tasks.options}, {"commands", tasks.commands}};
  };
  array["resubmit"] = tasks_json(advice.failed);
  array["requests"] = Json::array();
  for (const auto& [tasks, suggestion] : advice.requests) {
    Reasons own;
    Json request = tasks_json(tasks);
    request["suggested"] = suggestion_json(suggestion, 1, own);
    for (const auto& [path, reason] : own)
      reasons["array.requests." + std::to_string(array["requests"].size()) + "." + path] = reason;
    array["requests"].push_back(std::move(request));
  }
}

void add_advice_json(const Report& report, Json& json, Reasons& reasons) {
  if (report.kind == JobKind::array) json["array"] = array_json(report, reasons);
  if (report.array_advice) add_array_advice_json(*report.array_advice, json["array"], reasons);
  if (const auto waiting = why_it_waits(report))
    json["waiting"] = {{"why", waiting->why}, {"what_to_do", waiting->what_to_do}};
  const auto& [level, message, detail] = report.verdict;
  json["verdict"] = {{"level", name_of(level)}, {"message", message}, {"detail", detail}};
  const Tones& tones = report.tones;
  json["tones"] = {{"state", name_of(tones.state)}, {"walltime", name_of(tones.walltime)},
                   {"cpu", name_of(tones.cpu)},     {"memory", name_of(tones.memory)},
                   {"gpu", name_of(tones.gpu)},     {"gpu_memory", name_of(tones.gpu_memory)}};
  json["judged"] = report.is_judged;
  json["phases"] = list_json("phases", report.phases, phase_json, reasons);
  json["findings"] = findings_json(report.findings);
  json["suggested"] =
      report.suggestion ? suggestion_json(*report.suggestion, report.job.task_count, reasons) : nullptr;
  if (!report.suggestion) reasons["suggested"] = why_no_suggestion(report);
}

std::string json_advice(const Advice& advice) {
  Reasons reasons;
  Json json{{"schema", schema}, {"jobs", Json::array()}};
  for (const auto& report : *advice.reports) json["jobs"].push_back(report.job.id);
  Object requested("requested", reasons);
  requested.resources(advice.suggestion.before);
  json["requested"] = requested.take();
  json["findings"] = findings_json(advice.findings);
  json["suggested"] = suggestion_json(advice.suggestion, 1, reasons);
  if (advice.array) add_array_advice_json(*advice.array, json["array"], reasons);
  json["diff"] = advice.script_path.empty() ? "" : unified_diff(advice.diff, advice.script_path, Style());
  json["script_warning"] = advice.script_warning;
  json["written"] = advice.is_written;
  json["absent"] = reasons;
  return dump(json, JsonLayout::indented);
}

}  // namespace jobperf::view
