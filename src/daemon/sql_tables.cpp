#include "daemon/sql_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "daemon/sql_connection.hpp"
#include "model/text.hpp"

namespace jobperf::daemon {
namespace {

constexpr const char* utilization_span_column = "utilization_seconds";

// One row, whose columns also make the table's definition.
class SqlRow {
 public:
  SqlRow(std::string table, const Quote& quote) : table_(std::move(table)), quote_(&quote) {}

  void text(std::string_view name, size_t length, const std::string& value) {
    add(name, fmt::format("VARCHAR({}) NOT NULL", length), (*quote_)(value.substr(0, length)));
  }
  void time(std::string_view name, double time) { add(name, "DATETIME(3) NOT NULL", sql_time(time)); }
  void flag(std::string_view name, bool value) { add(name, "BOOLEAN NOT NULL", value ? "TRUE" : "FALSE"); }
  void figure(std::string_view name, const Figure& value) {
    add(name, "DOUBLE", value && std::isfinite(*value) ? fmt::format("{}", *value) : "NULL");
  }
  // "power_watts" becomes power_mean_watts, power_min_watts and power_max_watts; in a snapshot it also stays.
  void statistic(std::string_view name, const Gauge& value, bool with_latest) {
    const size_t unit = name.rfind('_');
    const auto named = [&](const char* kind) { return std::string(name).insert(unit, kind); };
    if (with_latest) figure(name, value.latest);
    // A mean has been multiplied and divided by its seconds, which can leave noise in the last digit.
    add(named("_mean"), "DOUBLE", value.mean() ? fmt::format("{:.15g}", *value.mean()) : "NULL");
    figure(named("_min"), value.lowest());
    figure(named("_max"), value.highest());
  }
  // For one that a revision has added. Null stands for tables that have all.
  void added_figure(const std::string& name, const Figure& value, const TableColumns* columns) {
    if (columns == nullptr || (columns->contains(table_) && columns->at(table_).contains(name)))
      figure(name, value);
  }
  // The columns so far are the key.
  void end_key() { key_ = join(names_, ", "); }

  std::string insertion() const {
    return fmt::format("INSERT INTO {} ({}) VALUES ({})", table_, join(names_, ", "), join(values_, ", "));
  }
  std::string definition(const char* time_column) const {
    return fmt::format(
        "CREATE TABLE IF NOT EXISTS {} (\n  {},\n  PRIMARY KEY ({}),\n  KEY ({}),\n  KEY (user, {})\n) "
        "ENGINE=InnoDB CHARACTER SET utf8mb4",
        table_, join(definitions_, ",\n  "), key_, time_column, time_column);
  }

 private:
  void add(std::string_view name, const std::string& type, std::string value) {
    names_.emplace_back(name);
    definitions_.push_back(fmt::format("{} {}", name, type));
    values_.push_back(std::move(value));
  }

  std::string table_;
  const Quote* quote_;
  std::string key_;
  std::vector<std::string> names_;
  std::vector<std::string> definitions_;
  std::vector<std::string> values_;
};

bool is_snapshot(const DaemonReport& report) {
  return report.ending.empty();
}

SqlRow common_columns(const char* table, const DaemonReport& report, const GpuTimeline* gpu,
                      const Quote& quote) {
  SqlRow row(fmt::format("jobperf_{}{}", table, is_snapshot(report) ? "_snapshots" : "s"), quote);
  row.text("job_id", 128, report.job.id);
  row.text("node", 128, report.node);
  row.time("start_time", report.start_time);
  if (gpu != nullptr) row.text("gpu", 128, gpu->latest.uuid);
  if (is_snapshot(report)) row.time("time", report.end_time);
  row.end_key();
  if (!is_snapshot(report)) row.time("end_time", report.end_time);
  row.text("cluster", 64, report.job.cluster);
  row.text("user", 128, report.job.user);
  row.text("account", 64, report.job.account);
  row.text("partition_name", 64, report.job.partition);
  row.figure("run_seconds", report.run_seconds());
  row.figure("sampled_seconds", report.sampled_seconds);
  return row;
}

// They may be NULL, since earlier releases leave them out.
std::vector<std::pair<std::string, Figure>> added_node_columns(const DaemonReport& report) {
  const auto& sources = report.measured.sources;
  const auto from_cgroup = [&](MeasuredBy NodeSources::* by) {
    return sources ? Figure(*sources.*by == MeasuredBy::cgroup ? 1 : 0) : Figure();
  };
  // Nothing says how long a missed step ran, so none of the time counts as measured.
  const bool has_counted = sources && !report.may_lack_steps;
  const double counted_seconds =
      report.is_complete ? report.run_seconds()
                         : std::clamp(report.totals_time - report.start_time, 0.0, report.sampled_seconds);
  std::vector<std::pair<std::string, Figure>> columns{
      {"counted_seconds", has_counted ? counted_seconds : 0},
      {"busiest_cores", report.busiest_cores()},
      {"cpu_from_cgroup", from_cgroup(&NodeSources::cpu)},
      {"memory_from_cgroup", from_cgroup(&NodeSources::memory)}};
  for (const Metric metric : later_sql_metrics)
    columns.emplace_back(metric_table.at(static_cast<size_t>(metric)).name, report.value(metric));
  return columns;
}

std::string notices_table_statement() {
  return "CREATE TABLE IF NOT EXISTS jobperf_notices (\n"
         "  id BIGINT AUTO_INCREMENT PRIMARY KEY,\n"
         "  time DATETIME(3) NOT NULL,\n"
         "  kind VARCHAR(16) NOT NULL,\n"
         "  user VARCHAR(128) NOT NULL,\n"
         "  cluster VARCHAR(64) NOT NULL,\n"
         "  job_id VARCHAR(128) NOT NULL,\n"
         "  subject TEXT NOT NULL,\n"
         "  KEY (user, time),\n"
         "  KEY (time)\n"
         ") ENGINE=InnoDB CHARACTER SET utf8mb4";
}

SqlRow node_row(const DaemonReport& report, const Quote& quote, const TableColumns* columns = nullptr) {
  SqlRow row = common_columns("node", report, nullptr, quote);
  row.text("engine", 16, report.job.engine);
  if (!is_snapshot(report)) {
    row.text("ending", 16, report.ending);
    row.flag("complete", report.is_surely_complete());
  }
  row.figure("cores", report.job.cores);
  row.figure("memory_limit_bytes", report.job.memory_limit_bytes);
  row.figure("gpus", report.job.gpu_count);
  for (const Metric metric : first_sql_metrics)
    row.figure(metric_table.at(static_cast<size_t>(metric)).name, report.value(metric));
  row.statistic("used_cores", report.cores_used, is_snapshot(report));
  row.statistic("memory_bytes", report.memory(), is_snapshot(report));
  if (is_snapshot(report)) return row;
  for (const auto& [name, value] : added_node_columns(report)) row.added_figure(name, value, columns);
  return row;
}

SqlRow gpu_row(const DaemonReport& report, const GpuTimeline& gpu, const Quote& quote,
               const TableColumns* columns = nullptr) {
  const GpuDetails& details = report.details_of(gpu);
  SqlRow row = common_columns("gpu", report, &gpu, quote);
  row.text("model", 128, gpu.latest.model);
  row.figure("gpu_index", details.index);
  row.flag("shared", gpu.latest.is_shared);
  row.figure("memory_total_bytes", last_known(gpu, GpuMetric::memory_total));
  each_reported_gauge(
      gpu, details,
      [&](std::string_view name, const char* /*label*/, const Series& series, const Figure& latest) {
        row.statistic(name, {series, latest}, is_snapshot(report));
      });
  row.figure("counted_seconds", details.counted_seconds);
  row.figure("energy_joules", last_known(gpu, GpuMetric::energy));
  for (const auto& info : gpu_event_table) row.figure(info.name, details.events[info.metric]);
  row.figure("processes", details.process_count);
  row.added_figure(utilization_span_column, gpu.series[GpuMetric::utilization].state.span, columns);
  return row;
}

}  // namespace

std::vector<std::string> schema_statements() {
  const Quote unused = [](const std::string& text) { return text; };
  const DaemonReport ended{.ending = "ended"};
  const DaemonReport running;
  return {node_row(ended, unused).definition("end_time"),
          gpu_row(ended, {}, unused).definition("end_time"),
          node_row(running, unused).definition("time"),
          gpu_row(running, {}, unused).definition("time"),
          notices_table_statement(),
          revisions_table_statement(),
          "CREATE TABLE IF NOT EXISTS jobperf_format (version INT PRIMARY KEY) ENGINE=InnoDB",
          fmt::format("INSERT IGNORE INTO jobperf_format VALUES ({})", database_format)};
}

std::string revisions_table_statement() {
  return "CREATE TABLE IF NOT EXISTS jobperf_revisions (revision INT PRIMARY KEY, time DATETIME(3) NOT NULL, "
         "description TEXT NOT NULL) ENGINE=InnoDB CHARACTER SET utf8mb4";
}

std::vector<Revision> revisions() {
  const auto of_columns = [](int number, const char* description, const std::string& table,
                             std::vector<std::string> names) {
    Revision revision{number, description, table, std::move(names)};
    for (const auto& name : revision.columns)
      revision.statements.push_back(fmt::format("ALTER TABLE {} ADD COLUMN {} DOUBLE", table, name));
    return revision;
  };
  std::vector<std::string> totals;
  for (const auto& [name, value] : added_node_columns({})) totals.push_back(name);
  return {
      of_columns(1, "more totals for each job and node", "jobperf_nodes", totals),
      {2, "the log of notices", "jobperf_notices", {"kind"}, {notices_table_statement()}},
      of_columns(3, "how long each GPU's utilisation was read", "jobperf_gpus", {utilization_span_column}),
      of_columns(4, "that time in the snapshots", "jobperf_gpu_snapshots", {utilization_span_column})};
}

std::vector<std::string> insert_statements(const std::vector<DaemonReport>& item, const Quote& quote,
                                           const TableColumns& columns) {
  std::vector<std::string> statements;
  for (const auto& report : item) {
    statements.push_back(node_row(report, quote, &columns).insertion());
    for (const auto& gpu : report.measured.gpus)
      statements.push_back(gpu_row(report, gpu, quote, &columns).insertion());
  }
  return statements;
}

}  // namespace jobperf::daemon
