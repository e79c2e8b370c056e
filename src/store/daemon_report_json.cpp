#include "store/daemon_report_json.hpp"

#include <cmath>
#include <ctime>
#include <limits>
#include <nlohmann/json.hpp>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::store {
namespace {

using ReportJson = nlohmann::ordered_json;
// Reading into the ordered kind takes quadratic time, and copies deep values by recursion.
using ParsedJson = nlohmann::json;
constexpr int daemon_report_schema = 1;
constexpr const char* not_in_the_report = "jobperfd's report does not have it";

// The lay_out functions give the file's keys, for writing and reading alike.

void lay_out_gpu(auto& measured, auto& report, auto& io) {
  io.plain("uuid", measured.latest.uuid);
  auto& gpu = io.details(report, measured);
  io.plain("model", measured.latest.model);
  io.plain("index", gpu.index);
  io.plain("shared", measured.latest.is_shared);
  io.total("memory_total_bytes", measured, GpuMetric::memory_total);
  each_reported_gauge(measured, gpu,
                      [&](std::string_view name, const char* /*label*/, auto& series, auto& latest) {
                        io.statistic(name, series, latest);
                      });
  io.number("counted_seconds", gpu.counted_seconds);
  io.total("energy_joules", measured, GpuMetric::energy);
  for (const auto& info : gpu_event_table) io.figure(info.name, gpu.events[info.metric]);
  io.list("xids", gpu.xid_errors, [](auto& error, auto& item) {
    item.time("time", error.time);
    item.plain("code", error.code);
  });
  io.figure("process_count", gpu.process_count);
  io.list("processes", gpu.processes, [](auto& process, auto& item) {
    item.plain("pid", process.pid);
    item.plain("name", process.name);
    const auto gauge = [&](const char* key, auto& value) { item.statistic(key, value.series, value.latest); };
    gauge("utilization_percent", process.utilization_percent);
    gauge("memory_utilization_percent", process.memory_utilization_percent);
    gauge("memory_bytes", process.memory_bytes);
  });
  io.sketch("utilization_timeline", gpu.utilization_timeline);
  io.sketch("memory_timeline", gpu.memory_timeline);
}

void lay_out_report(auto& report, NodeFields& node, auto& io) {
  io.plain("engine", report.job.engine);
  io.plain("job_id", report.job.id);
  io.plain("cluster", report.job.cluster);
  io.uid("uid", report.job.uid);
  io.plain("user", report.job.user);
  io.plain("account", report.job.account);
  io.plain("partition", report.job.partition);
  io.plain("node", report.node);
  io.time("start_time", report.start_time);
  io.time("end_time", report.end_time);
  io.plain("ending", report.ending);
  io.number("sampled_seconds", report.sampled_seconds);
  io.time("totals_time", report.totals_time);
  io.completeness(report);
  io.plain("method", node.method);
  io.plain("cpu_from_cgroup", node.cpu_from_cgroup);
  io.plain("memory_from_cgroup", node.memory_from_cgroup);
  io.figure("cores", report.job.cores);
  io.figure("memory_limit_bytes", report.job.memory_limit_bytes);
  for (const auto& info : metric_table) {
    if (info.kind != MetricKind::gauge) io.figure(info.name, node.values[info.metric]);
  }
  io.statistic("cores_used", report.cores_used.series, report.cores_used.latest);
  io.statistic("memory_bytes", report.measured.series[Metric::memory], node.values[Metric::memory]);
  io.plain("gpu_count", report.job.gpu_count);
  io.plain("gpus_assigned", report.job.gpu_list);
  io.plain("gpu_problem", report.measured.gpu_problem);
  io.list("gpus", report.measured.gpus, [&](auto& gpu, auto& item) { lay_out_gpu(gpu, report, item); });
  if (io.may_have("array_task")) io.plain("array_task", report.job.array_task);
  if (io.may_have("seen_steps")) io.plain("seen_steps", report.seen_steps);
  io.sketch("cores_timeline", report.cores_timeline);
  io.sketch("memory_timeline", report.memory_timeline);
}

class ReportWriter {
 public:
  ReportWriter(ReportJson& object, std::string path, ReportJson& reasons)
      : object_(&object), path_(std::move(path)), reasons_(&reasons) {}

  void plain(std::string_view key, ReportJson value) { (*object_)[std::string(key)] = std::move(value); }
  void time(std::string_view key, double time) { plain(key, format_rfc3339(time)); }
  void uid(std::string_view key, std::optional<std::int64_t> uid) {
    uid ? plain(key, *uid) : absent(key, "no hook or process told whose job it is");
  }
  void figure(std::string_view key, const Figure& figure) {
    figure ? number(key, *figure) : absent(key, figure.reason());
  }

  void number(std::string_view key, double number) { plain(key, rounded(number)); }

  static bool may_have(std::string_view /*key*/) { return true; }
  void completeness(const DaemonReport& report) {
    plain("complete", report.is_surely_complete());
    plain("may_lack_steps", report.is_complete && report.may_lack_steps);
  }

  void sketch(std::string_view key, const Sketch& sketch) {
    ReportJson values = ReportJson::array();
    for (const auto& point : sketch.points) values.push_back(point ? rounded(*point) : ReportJson());
    plain(key, {{"step_seconds", rounded(sketch.step_seconds)}, {"values", std::move(values)}});
  }

  static const GpuDetails& details(const DaemonReport& report, const GpuTimeline& gpu) {
    return report.details_of(gpu);
  }
  void total(std::string_view key, const GpuTimeline& gpu, GpuMetric metric) {
    figure(key, last_known(gpu, metric));
  }

  void statistic(std::string_view key, const Series& series, const Figure& latest) {
    const Gauge gauge{series, latest};
    if (!gauge.mean()) return absent(key, gauge.mean().reason());
    ReportWriter inner((*object_)[std::string(key)], path_ + std::string(key) + ".", *reasons_);
    inner.figure("minimum", gauge.lowest());
    inner.figure("mean", gauge.mean());
    inner.figure("maximum", gauge.highest());
    inner.figure("latest", latest);
    inner.number("seconds", series.state.span);
  }

  void list(std::string_view key, const auto& items, const auto& lay_out) {
    ReportJson& entries = (*object_)[std::string(key)] = ReportJson::array();
    for (const auto& item : items) {
      const std::string path = path_ + std::string(key) + "." + std::to_string(entries.size()) + ".";
      ReportWriter inner(entries.emplace_back(), path, *reasons_);
      lay_out(item, inner);
    }
  }

 private:
  static ReportJson rounded(double number) {
    constexpr double finest_matters_below = 1e6;
    const double value =
        std::abs(number) < finest_matters_below ? std::round(number * 1e4) / 1e4 : std::round(number);
    const auto whole = exact_integer(value);
    return whole ? ReportJson(*whole) : ReportJson(value);
  }

  void absent(std::string_view key, const std::string& reason) {
    plain(key, nullptr);
    (*reasons_)[path_ + std::string(key)] = reason;
  }

  ReportJson* object_;
  std::string path_;
  ReportJson* reasons_;
};

class ReportReader {
 public:
  ReportReader(const ParsedJson& object, std::string path, const ParsedJson& reasons)
      : object_(&object), path_(std::move(path)), reasons_(&reasons) {}

  void plain(std::string_view key, std::string& value) const { value = typed(key, &ParsedJson::is_string); }
  void plain(std::string_view key, bool& value) const { value = typed(key, &ParsedJson::is_boolean); }
  void plain(std::string_view key, int& value) const {
    value = static_cast<int>(up_to(key, std::numeric_limits<int>::max()));
  }
  void plain(std::string_view key, std::vector<std::string>& values) const {
    for (const auto& entry : typed(key, &ParsedJson::is_array)) {
      if (!entry.is_string()) refuse(key);
      values.push_back(entry);
    }
  }
  void number(std::string_view key, double& value) const { value = up_to(key, largest_figure); }

  // For the keys that earlier releases did not write.
  bool may_have(std::string_view key) const { return has(key); }
  void completeness(DaemonReport& report) const {
    plain("complete", report.is_complete);
    if (has("may_lack_steps")) plain("may_lack_steps", report.may_lack_steps);
    report.is_complete = report.is_complete || report.may_lack_steps;
  }

  void sketch(std::string_view key, Sketch& sketch) const {
    if (!has(key)) return;
    const ReportReader inner(typed(key, &ParsedJson::is_object), path_ + std::string(key) + ".", *reasons_);
    sketch.step_seconds = inner.up_to("step_seconds", largest_time);
    for (const auto& point : inner.typed("values", &ParsedJson::is_array)) {
      const bool is_figure = point.is_number() && point >= 0 && point <= largest_figure;
      if ((!is_figure && !point.is_null()) || sketch.points.size() > Sketch::most_points ||
          sketch.step_seconds < 1)
        refuse(key);
      sketch.points.push_back(is_figure ? std::optional(point.get<double>()) : std::nullopt);
    }
  }

  void uid(std::string_view key, std::optional<std::int64_t>& uid) const {
    if (has(key)) uid = std::llround(up_to(key, std::numeric_limits<std::uint32_t>::max() - 1));
  }

  void time(std::string_view key, double& time) const {
    const std::string text = typed(key, &ParsedJson::is_string);
    std::tm calendar{};
    const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &calendar);
    if (rest == nullptr || !text.ends_with('Z')) refuse(key);
    std::string_view fraction = rest;
    time = static_cast<double>(timegm(&calendar));
    if (fraction.starts_with('.'))
      time += parse_number("0" + std::string(take_until(fraction, 'Z'))).value_or(0);
    if (time < 0 || time > largest_time) refuse(key);
  }

  void figure(std::string_view key, Figure& figure) const {
    figure = has(key) ? Figure(up_to(key, largest_figure)) : Absent{reason(key)};
  }

  static GpuDetails& details(DaemonReport& report, GpuTimeline& gpu) {
    gpu.latest.values = all_absent(not_in_the_report);
    gpu.latest.processes.absent = gpu.latest.throttle_reasons.absent = not_in_the_report;
    gpu.latest.is_mig = gpu.latest.uuid.starts_with("MIG-");
    return report.gpu_details[gpu.latest.uuid] = {};
  }

  void total(std::string_view key, GpuTimeline& gpu, GpuMetric metric) const {
    figure(key, gpu.latest.values[metric]);
    if (const Figure& value = gpu.latest.values[metric]) gpu.series[metric].add_held(*value, 0);
  }

  void statistic(std::string_view key, Series& series, Figure& latest) const {
    latest = Absent{reason(key)};
    if (!has(key)) return;
    const ReportReader inner(typed(key, &ParsedJson::is_object), path_ + std::string(key) + ".", *reasons_);
    const auto number = [&](const char* name) { return inner.up_to(name, largest_figure); };
    inner.figure("latest", latest);
    series.state = {.latest = latest.value_or(number("mean")),
                    .lowest = number("minimum"),
                    .highest = number("maximum"),
                    .area = number("mean") * number("seconds"),
                    .span = number("seconds")};
  }

  void list(std::string_view key, auto& items, const auto& lay_out) const {
    for (const auto& entry : typed(key, &ParsedJson::is_array)) {
      const ReportReader inner(entry, path_ + std::string(key) + "." + std::to_string(items.size()) + ".",
                               *reasons_);
      lay_out(items.emplace_back(), inner);
    }
  }

 private:
  static constexpr double largest_figure = 1e21;
  static constexpr double largest_time = 1e11;

  [[noreturn]] void refuse(std::string_view key) const {
    throw Error("its " + path_ + std::string(key) + " is missing or malformed");
  }

  bool has(std::string_view key) const {
    const auto found = object_->find(std::string(key));
    return found != object_->end() && !found->is_null();
  }

  const ParsedJson& typed(std::string_view key, bool (ParsedJson::*is_right)() const noexcept) const {
    const auto found = object_->find(std::string(key));
    if (found == object_->end() || !(*found.*is_right)()) refuse(key);
    return *found;
  }

  double up_to(std::string_view key, double highest) const {
    const double value = typed(key, &ParsedJson::is_number);
    if (value < 0 || value > highest) refuse(key);
    return value;
  }

  std::string reason(std::string_view key) const {
    const auto found = reasons_->find(path_ + std::string(key));
    return found != reasons_->end() && found->is_string() ? found->get<std::string>() : "the report lacks it";
  }

  const ParsedJson* object_;
  std::string path_;
  const ParsedJson* reasons_;
};

NodeFields node_fields_of(const DaemonReport& report) {
  NodeFields node;
  if (const auto& sources = report.measured.sources)
    node = {sources->method, sources->cpu == MeasuredBy::cgroup, sources->memory == MeasuredBy::cgroup};
  for (const auto& info : metric_table) node.values[info.metric] = report.value(info.metric);
  return node;
}

}  // namespace

void fill_timeline(const NodeFields& node, DaemonReport& report) {
  NodeTimeline& measured = report.measured;
  if (node.method.empty()) {
    measured.status = NodeStatus::unsampled;
    measured.reason = node.values[Metric::cpu].reason();
    return;
  }
  measured.status = NodeStatus::ok;
  measured.first_time = report.start_time;
  measured.latest_time = report.totals_time;
  measured.saw_the_end = report.is_complete;
  NodeSources sources{node.method, node.cpu_from_cgroup ? MeasuredBy::cgroup : MeasuredBy::processes,
                      node.memory_from_cgroup ? MeasuredBy::cgroup : MeasuredBy::processes};
  // The file does not say whether the kernel enforced the limit. A peak above it shows that it did not.
  const Figure& limit = report.job.memory_limit_bytes;
  if (node.memory_from_cgroup && limit && node.values[Metric::memory_peak].value_or(0) <= *limit)
    sources.memory_limit_bytes = *limit;
  for (const auto& info : metric_table) {
    const Figure& value = node.values[info.metric];
    Series& series = measured.series[info.metric];
    if (!value) {
      sources.absent[info.metric] = value.given_reason().empty() ? not_in_the_report : value.reason();
      series.state.latest.reset();
    } else if (info.kind != MetricKind::gauge) {
      series.add(info.kind, report.totals_time, *value, false);
    }
  }
  measured.sources = std::move(sources);
}

std::string to_json(const DaemonReport& report) {
  ReportJson json{{"schema", daemon_report_schema}};
  ReportJson reasons = ReportJson::object();
  ReportWriter writer(json, "", reasons);
  NodeFields node = node_fields_of(report);
  lay_out_report(report, node, writer);
  json["absent"] = std::move(reasons);
  constexpr bool ascii_only = true;
  return json.dump(-1, ' ', ascii_only, ReportJson::error_handler_t::replace) + "\n";
}

DaemonReport parse_daemon_report(std::string_view text) {
  const auto json = ParsedJson::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || !json.contains("schema") || !json.contains("absent"))
    throw Error("it is no report of jobperfd's");
  if (json["schema"] != daemon_report_schema) throw Error("it is from a later version of jobperfd");
  DaemonReport report;
  NodeFields node;
  const ReportReader reader(json, "", json["absent"]);
  lay_out_report(report, node, reader);
  fill_timeline(node, report);
  return report;
}

}  // namespace jobperf::store
