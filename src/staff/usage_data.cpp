// The usage report for a program: CSV and JSON.

#include <fmt/core.h>

#include "model/units.hpp"
#include "staff/site_usage.hpp"
#include "view/export.hpp"
#include "view/json_object.hpp"

namespace jobperf::staff {
namespace {

std::vector<std::pair<std::string, Figure>> figures_of(const Use& use) {
  std::vector<std::pair<std::string, Figure>> figures{{"jobs", use.jobs}};
  for (const auto& resource : resource_table) {
    const Hours& hours = use.*resource.hours;
    const auto if_measured = [&](double value) {
      return hours.measured > 0 || hours.held == 0 ? Figure(value) : Absent{"nothing was measured"};
    };
    figures.emplace_back(fmt::format("held_{}", resource.unit_key), hours.held);
    figures.emplace_back(fmt::format("used_{}", resource.unit_key), if_measured(hours.used));
    figures.emplace_back(fmt::format("wasted_{}", resource.unit_key), if_measured(hours.wasted));
    figures.emplace_back(fmt::format("{}_percent", resource.key), hours.used_percent());
    figures.emplace_back(fmt::format("{}_coverage_percent", resource.key), hours.measured_percent());
  }
  return figures;
}

std::string usage_csv_row(const std::string& kind, const JobUse& row) {
  std::string text = kind;
  for (const auto* cell : {&row.user, &row.account, &row.partition, &row.cluster, &row.label(), &row.name})
    text += "," + view::csv_text(*cell);
  // Hours of short jobs need more digits than a list's percentages do.
  for (const auto& [name, figure] : figures_of(row.use))
    text += figure ? fmt::format(",{:.10g}", *figure) : ",";
  return text + "\n";
}

view::Json use_json(const Use& use, view::Object object) {
  for (const auto& [name, figure] : figures_of(use)) {
    constexpr double millionths = 1e6;
    figure&& name != "jobs" ? object.set(name, std::round(*figure * millionths) / millionths)
                            : object.figure(name, figure);
  }
  return object.take();
}

view::Json worst_job_json(const JobUse& job, view::Object object) {
  constexpr const char* forgotten = "the scheduler does not know the job";
  object.set("id", job.label());
  object.set("raw_id", job.raw_id);
  object.text("name", job.name, forgotten);
  for (const auto& grouping : groupings) object.set(grouping.key, job.*grouping.name);
  object.set("cluster", job.cluster);
  object.set("start_time", format_rfc3339(job.run.start));
  object.set("end_time", format_rfc3339(job.run.end));
  return use_json(job.use, std::move(object));
}

}  // namespace

std::string usage_csv(const SiteUsage& usage) {
  std::string text = "kind,user,account,partition,cluster,job_id,job_name";
  for (const auto& [name, figure] : figures_of({})) text += "," + name;
  text += "\n" + usage_csv_row("total", {.use = usage.total});
  for (size_t index = 0; index < groupings.size(); ++index) {
    for (const auto& [name, use] : usage.sorted(index)) {
      JobUse row{.use = use};
      row.*groupings.at(index).name = name;
      text += usage_csv_row(groupings.at(index).key, row);
    }
  }
  for (size_t index = 0; index < resource_table.size(); ++index) {
    for (const auto& job : usage.worst_jobs.at(index))
      text += usage_csv_row(fmt::format("worst_{}_job", resource_table.at(index).key), job);
  }
  return text;
}

std::string usage_json(const SiteUsage& usage) {
  view::Reasons reasons;
  view::Json json{{"schema", view::schema},
                  {"since", format_rfc3339(usage.period.start)},
                  {"until", format_rfc3339(usage.period.end)},
                  {"total", use_json(usage.total, {"total", reasons})}};
  for (size_t index = 0; index < groupings.size(); ++index) {
    const std::string key = groupings.at(index).key;
    const auto group_json = [&](const NamedUse& group, view::Object object) {
      object.set(key, group.first);
      return use_json(group.second, std::move(object));
    };
    json[key + "s"] = view::list_json(key + "s", usage.sorted(index), group_json, reasons);
  }
  for (size_t index = 0; index < resource_table.size(); ++index) {
    const std::string key = resource_table.at(index).key;
    json["worst_jobs"][key] =
        view::list_json("worst_jobs." + key, usage.worst_jobs.at(index), worst_job_json, reasons);
  }
  json["notes"] = usage.notes();
  json["absent"] = reasons;
  return view::dump(json, view::JsonLayout::indented);
}

}  // namespace jobperf::staff
