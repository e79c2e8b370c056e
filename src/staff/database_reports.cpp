#include "staff/database_reports.hpp"

#include <algorithm>
#include <map>

#include "model/job_id.hpp"
#include "model/text.hpp"
#include "store/daemon_report_json.hpp"

namespace jobperf::staff {
namespace {

constexpr const char* not_in_the_database = "the site's database does not have it";

// Reads a row's columns by their names. One that the table lacks is NULL.
class NamedRow {
 public:
  NamedRow(const std::vector<std::string>& names, const SqlAnswerRow& row) : names_(&names), row_(&row) {}

  std::string text(std::string_view name) const { return std::string(row_->text(place_of(name))); }
  double time(std::string_view name) const { return row_->time(place_of(name)); }
  Figure figure(std::string_view name) const {
    return {place_of(name) < names_->size() ? row_->number(place_of(name)) : std::nullopt,
            not_in_the_database};
  }

  // From the columns STEM_min_UNIT, STEM_mean_UNIT and STEM_max_UNIT.
  Series statistic(const std::string& stem, const std::string& unit, double seconds) const {
    const Figure mean = figure(stem + "_mean_" + unit);
    if (!mean) return {};
    return {{.latest = *mean,
             .lowest = figure(stem + "_min_" + unit).value_or(*mean),
             .highest = figure(stem + "_max_" + unit).value_or(*mean),
             .area = *mean * seconds,
             .span = seconds}};
  }

 private:
  size_t place_of(std::string_view name) const {
    return static_cast<size_t>(std::ranges::find(*names_, name) - names_->begin());
  }

  const std::vector<std::string>* names_;
  const SqlAnswerRow* row_;
};

DaemonReport report_in(const NamedRow& row) {
  DaemonReport report{.job = {.engine = row.text("engine"),
                              .id = row.text("job_id"),
                              .cluster = row.text("cluster"),
                              .user = row.text("user"),
                              .cores = row.figure("cores"),
                              .memory_limit_bytes = row.figure("memory_limit_bytes"),
                              .gpu_count = static_cast<int>(row.figure("gpus").value_or(0))},
                      .node = row.text("node"),
                      .start_time = row.time("start_time"),
                      .end_time = row.time("end_time"),
                      .ending = row.text("ending"),
                      .sampled_seconds = row.figure("sampled_seconds").value_or(0),
                      .is_complete = row.figure("complete").value_or(0) > 0};
  report.totals_time =
      report.is_complete ? report.end_time
                         : report.start_time + row.figure("counted_seconds").value_or(report.sampled_seconds);
  report.stored_busiest_cores = row.figure("busiest_cores");
  store::NodeFields node{row.figure("cpu_seconds") ? "jobperfd" : "",
                         row.figure("cpu_from_cgroup").value_or(0) > 0,
                         row.figure("memory_from_cgroup").value_or(0) > 0};
  for (const auto& info : metric_table) node.values[info.metric] = row.figure(info.name);
  report.measured.series[Metric::memory] = row.statistic("memory", "bytes", report.sampled_seconds);
  node.values[Metric::memory] = row.figure("memory_mean_bytes");
  store::fill_timeline(node, report);
  return report;
}

void add_gpu_in(const NamedRow& row, DaemonReport& report) {
  GpuTimeline& gpu =
      report.measured.gpus.emplace_back(GpuTimeline{{.uuid = row.text("gpu"),
                                                     .model = row.text("model"),
                                                     .is_mig = row.text("gpu").starts_with("MIG-"),
                                                     .is_shared = row.figure("shared").value_or(0) > 0,
                                                     .values = all_absent(not_in_the_database)}});
  GpuDetails& details = report.gpu_details[gpu.latest.uuid];
  details.counted_seconds = row.figure("counted_seconds").value_or(0);
  for (const auto& info : gpu_event_table) details.events[info.metric] = row.figure(info.name);
  gpu.series[GpuMetric::utilization] = row.statistic(
      "utilization", "percent", row.figure("utilization_seconds").value_or(report.sampled_seconds));
  gpu.series[GpuMetric::memory] = row.statistic("memory", "bytes", report.sampled_seconds);
  for (const auto& [metric, name] :
       {std::pair(GpuMetric::memory_total, "memory_total_bytes"), {GpuMetric::energy, "energy_joules"}}) {
    if (const Figure value = gpu.latest.values[metric] = row.figure(name))
      gpu.series[metric].add_held(*value, 0);
  }
}

}  // namespace

std::string rows_of_job(const SqlConnection& database, const Job& job) {
  // On a node, a PBS job's id ends in the name of its server.
  const std::string id = short_id(job.raw_id);
  return "(job_id = " + database.quoted(id) + " OR job_id LIKE " + database.quoted(id + ".%") +
         ") AND user = " + database.quoted(job.user);
}

DatabaseReports::DatabaseReports(SqlConnection& database)
    : database_(&database),
      node_columns_(database.columns_of("jobperf_nodes")),
      gpu_columns_(database.columns_of("jobperf_gpus")) {}

std::vector<DaemonReport> DatabaseReports::of(const Job& job) {
  const auto read = [&](const char* table, const std::set<std::string>& columns, const auto& visit) {
    const std::vector<std::string> names(columns.begin(), columns.end());
    database_->query(
        "SELECT `" + join(names, "`, `") + "` FROM " + table + " WHERE " + rows_of_job(*database_, job),
        [&](const SqlAnswerRow& row) { visit(NamedRow(names, row)); });
  };
  std::vector<DaemonReport> reports;
  std::map<std::pair<std::string, double>, size_t> places;
  read("jobperf_nodes", node_columns_, [&](const NamedRow& row) {
    const DaemonReport& report = reports.emplace_back(report_in(row));
    if (report.job.gpu_count > 0) places[{report.node, report.start_time}] = reports.size() - 1;
  });
  if (places.empty()) return reports;
  read("jobperf_gpus", gpu_columns_, [&](const NamedRow& row) {
    if (const auto place = places.find({row.text("node"), row.time("start_time")}); place != places.end())
      add_gpu_in(row, reports[place->second]);
  });
  return reports;
}

}  // namespace jobperf::staff
