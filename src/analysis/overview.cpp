#include "analysis/overview.hpp"

#include <algorithm>

namespace jobperf {
namespace {

struct OverviewSource {
  OverviewKind kind;
  std::vector<std::string_view> metrics;
  double Spread::* figure;
  bool averages = false;
};

OverviewRow overview_row(const OverviewSource& source, const std::vector<Trace>& traces, bool of_gpus,
                         size_t points) {
  OverviewRow row{source.kind, std::vector<std::optional<double>>(points)};
  std::vector<double> counts(points);
  for (const auto& trace : traces) {
    if (trace.gpu.empty() == of_gpus || std::ranges::count(source.metrics, trace.metric) == 0) continue;
    for (size_t point = 0; point < points; ++point) {
      if (!trace.points[point]) continue;
      row.values[point] = row.values[point].value_or(0) + (*trace.points[point]).*source.figure;
      ++counts[point];
    }
  }
  for (size_t point = 0; source.averages && point < points; ++point) {
    if (row.values[point]) *row.values[point] /= counts[point];
  }
  return row;
}

}  // namespace

void add_overview(size_t points, Report& report) {
  if (!report.recording || report.kind == JobKind::array) return;
  const ChartRequest request{report.recording->first_time,
                             report.recording->last_time,
                             points,
                             {"cpu_seconds", "memory_bytes", "read_bytes", "written_bytes"},
                             {"utilization_percent", "memory_bytes"}};
  std::vector<Trace> traces;
  const auto add_traces = [&](const Report& part) {
    if (part.recording)
      std::ranges::move(part.recording->history->chart(request), std::back_inserter(traces));
  };
  if (report.parts.empty()) add_traces(report);
  std::ranges::for_each(report.parts, add_traces);

  const auto add_row = [&](const OverviewSource& source, bool of_gpus, const Figure& ceiling) {
    OverviewRow row = overview_row(source, traces, of_gpus, points);
    // Nodes need not peak at the same moment within a point.
    for (auto& value : row.values) {
      if (value && ceiling) value = std::min(*value, *ceiling);
    }
    if (std::ranges::any_of(row.values, [](const auto& value) { return value.has_value(); }))
      report.overview.push_back(std::move(row));
  };
  add_row({OverviewKind::cores, {"cpu_seconds"}, &Spread::mean}, false, {});
  add_row({OverviewKind::memory, {"memory_bytes"}, &Spread::high}, false, report.used.memory_peak().estimate);
  add_row({OverviewKind::io, {"read_bytes", "written_bytes"}, &Spread::mean}, false, {});
  add_row({OverviewKind::gpu_utilization, {"utilization_percent"}, &Spread::mean, true}, true, {});
  add_row({OverviewKind::gpu_memory, {"memory_bytes"}, &Spread::high}, true, {});
}

}  // namespace jobperf
