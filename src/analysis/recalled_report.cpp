#include "analysis/recalled_report.hpp"

#include <algorithm>

namespace jobperf {
namespace {

void add_recording_facts(const Recordings& recordings, Report& report) {
  const auto add = [&](const RecordingFacts& facts) {
    RecordingFacts& total = report.recording
                                ? *report.recording
                                : report.recording.emplace(RecordingFacts{0, 0, facts.first_time, 0});
    total = {total.samples + facts.samples, std::max(total.interval_seconds, facts.interval_seconds),
             std::min(total.first_time, facts.first_time), std::max(total.last_time, facts.last_time)};
  };
  for (auto& attempt : report.earlier_attempts) add_recording_facts(recordings, attempt);
  for (auto& part : report.parts) {
    add_recording_facts(recordings, part);
    if (part.recording) add(*part.recording);
  }
  const Recording* recording = report.parts.empty() ? recordings.of(report.job) : nullptr;
  if (recording == nullptr || recording->samples == 0) return;
  add({recording->samples, recording->interval_seconds, *recording->timeline.first_time(),
       recording->timeline.last_time()});
  if (recording->is_clemsons)
    report.notes.emplace_back(
        "Clemson's jobperf made this recording, and its memory figures may include page cache.");
}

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

Report build_report(const JobSet& set, Timelines live, const Recordings& recordings, double now) {
  const auto stand_in = [&](const Job& job) {
    const Recording* recording = recordings.of(job);
    if (recording != nullptr && !live.contains(job.key()))
      live.emplace(job.key(), timeline_until_now(*recording, job, now));
  };
  for (const auto& job : set.jobs) {
    stand_in(job);
    std::ranges::for_each(job.earlier_attempts, stand_in);
  }
  Report report = build_report(set, live, now);
  add_recording_facts(recordings, report);
  return report;
}

void add_overview(const Recordings& recordings, size_t points, Report& report) {
  if (!report.recording || report.kind == JobKind::array) return;
  const ChartRequest request{report.recording->first_time,
                             report.recording->last_time,
                             points,
                             {"cpu_seconds", "memory_bytes", "read_bytes", "written_bytes"},
                             {"utilization_percent", "memory_bytes"}};
  std::vector<Trace> traces;
  const auto add_traces = [&](const Report& part) {
    const Recording* recording = recordings.of(part.job);
    if (recording != nullptr)
      std::ranges::move(recording->history->chart(request), std::back_inserter(traces));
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
  add_row({OverviewKind::memory, {"memory_bytes"}, &Spread::high}, false, report.used.memory_peak_bytes);
  add_row({OverviewKind::io, {"read_bytes", "written_bytes"}, &Spread::mean}, false, {});
  add_row({OverviewKind::gpu_utilization, {"utilization_percent"}, &Spread::mean, true}, true, {});
  add_row({OverviewKind::gpu_memory, {"memory_bytes"}, &Spread::high}, true, {});
}

}  // namespace jobperf
