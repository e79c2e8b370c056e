// JSON of several jobs together: workloads and comparisons.

#include "view/comparison.hpp"
#include "view/json_object.hpp"
#include "view/workload_list.hpp"

namespace jobperf::view {
namespace {

Json named_json(const NamedTexts& texts, const NamedFigures& figures, Object object) {
  for (const auto& [name, text] : texts) object.set(name, text);
  for (const auto& [name, figure] : figures) object.figure(name, figure);
  return object.take();
}

Json advice_json(const WorkloadAdvice& advice) {
  Reasons reasons;
  Json json = workload_json(advice.workload);
  json["requested"] = json["suggested"] = nullptr;
  if (advice.suggestion) {
    Object requested("requested", reasons);
    requested.resources(advice.suggestion->before);
    json["requested"] = requested.take();
    json["suggested"] = suggestion_json(*advice.suggestion, 1, reasons);
  } else {
    reasons["requested"] = reasons["suggested"] = advice.why_none;
  }
  Object saved("would_have_saved", reasons);
  saved.figure("gib_hours", advice.saved_gib_hours);
  saved.figure("core_hours", advice.saved_core_hours);
  json["would_have_saved"] = saved.take();
  json["absent"] = reasons;
  return json;
}

}  // namespace

Json workload_json(const Workload& workload) {
  Reasons unused;
  return named_json(workload_texts(workload), workload_figures(workload), Object("", unused));
}

std::string json_workloads(const std::vector<Listed>& rows) {
  Json list = Json::array();
  for (const auto& row : rows) list.push_back(workload_json(*row.workload));
  return dump(list, JsonLayout::indented);
}

std::string json_workload_advice(const std::vector<WorkloadAdvice>& all) {
  Json list = Json::array();
  for (const auto& advice : all) list.push_back(advice_json(advice));
  return dump({{"schema", schema}, {"workloads", list}}, JsonLayout::indented);
}

std::string json_comparison(const Comparison& comparison) {
  Reasons reasons;
  const auto run_json = [](const ComparedRun& run, Object object) {
    return named_json(compared_texts(run), compared_figures(run), std::move(object));
  };
  Json json{{"schema", schema}, {"runs", list_json("runs", comparison.runs, run_json, reasons)}};
  json["size"] = comparison.counts_gpus ? "gpus" : "cores";
  for (const auto& [key, run] : {std::pair("baseline", comparison.baseline), {"choice", comparison.choice}}) {
    json[key] = run != nullptr ? Json(run->job.id) : Json();
    if (run == nullptr) reasons[key] = comparison.conclusion;
  }
  json["conclusion"] = comparison.conclusion;
  json["same_work"] = comparison.doubts.empty();
  json["doubts"] = comparison.doubts;
  json["remarks"] = comparison.remarks;
  json["absent"] = reasons;
  return dump(json, JsonLayout::indented);
}

}  // namespace jobperf::view
