#include "view/daemon_report_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/units.hpp"
#include "view/overview.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

// The unit is the end of the name.
Cell quantity_cell(std::string_view name, const Figure& figure) {
  if (!figure) return count_cell(figure);
  if (name.ends_with("_bytes")) return bytes_cell(figure);
  if (name.ends_with("_percent")) return {fmt::format("{:.1f} %", *figure)};
  if (name.ends_with("_watts")) return {fmt::format("{:.1f} W", *figure)};
  if (name.ends_with("_hertz")) return {fmt::format("{:.0f} MHz", *figure / 1e6)};
  return name.ends_with("_celsius") ? Cell{fmt::format("{:.0f} C", *figure)} : cores_cell(figure);
}

class Facts {
 public:
  void add(std::string_view label, const std::string& text) {
    if (!text.empty()) table_.add({{std::string(label)}, {printable(text)}});
  }
  void add(std::string_view label, const Figure& figure, const Cell& cell) {
    add(label, figure ? cell.text : "not known: " + figure.reason());
  }
  std::string render() const { return table_.render({}); }

 private:
  Table table_{{{.align = Align::left}, {.align = Align::left}}};
};

class Spreads {
 public:
  void add(std::string_view label, std::string_view name, const Gauge& value) {
    table_.add({{std::string(label)},
                quantity_cell(name, value.mean()),
                quantity_cell(name, value.lowest()),
                quantity_cell(name, value.highest())});
  }
  std::string render() const { return table_.render({}) + "\n"; }

 private:
  Table table_{{{.align = Align::left}, {.title = "Average"}, {.title = "Minimum"}, {.title = "Maximum"}}};
};

std::string job_section(const DaemonReport& report) {
  const LocalJob& job = report.job;
  Facts facts;
  facts.add("User", job.user);
  facts.add("Cluster", job.cluster);
  facts.add("Account", job.account);
  facts.add("Partition", job.partition);
  facts.add("Start", format_rfc3339(std::round(report.start_time)));
  facts.add("End", format_rfc3339(std::round(report.end_time)));
  facts.add("Run time", format_duration(report.run_seconds()));
  if (report.has_gaps()) facts.add("Sampled", "only " + format_duration(report.sampled_seconds) + " of it");
  if (!report.is_complete && report.value(Metric::cpu))
    facts.add("Totals", "only up to " + format_rfc3339(std::round(report.totals_time)));
  if (report.is_complete && report.may_lack_steps)
    facts.add("Totals", "a brief step may be missing, as none lasted for the whole job");
  if (!report.measured.gpu_problem.empty())
    facts.add("GPUs", "figures are missing: " + report.measured.gpu_problem);
  return section(printable("Job " + job.id + " on " + report.node), facts.render(), {});
}

std::string host_section(const DaemonReport& report) {
  Spreads spreads;
  spreads.add("Cores used", "cores", report.cores_used);
  spreads.add("Memory used", "memory_bytes", report.memory());
  PerMetric<Figure> values;
  for (const auto& info : metric_table) values[info.metric] = report.value(info.metric);
  Facts facts;
  facts.add("Cores held", report.job.cores, count_cell(report.job.cores));
  facts.add("CPU time", values[Metric::cpu], cpu_time_cell(values[Metric::cpu]));
  facts.add("Memory limit", report.job.memory_limit_bytes, bytes_cell(report.job.memory_limit_bytes));
  facts.add("Memory peak", values[Metric::memory_peak], bytes_cell(values[Metric::memory_peak]));
  const Figure& upper = values[Metric::memory_peak_upper];
  if (are_far_apart(values[Metric::memory_peak].value_or(0), upper.value_or(0)))
    facts.add("  or at most", bytes_cell(upper).text + ", which may include page cache");
  facts.add("Memory kills", values[Metric::oom_kills], count_cell(values[Metric::oom_kills]));
  facts.add("Read", values[Metric::read], bytes_cell(values[Metric::read]));
  facts.add("Written", values[Metric::written], bytes_cell(values[Metric::written]));
  if (report.measured.sources) facts.add("Measured by", report.measured.sources->method);
  return section("CPU and memory", spreads.render() + facts.render(), {});
}

std::string gpu_processes(const GpuDetails& gpu) {
  if (gpu.processes.empty()) return "";
  Table table({{.title = "PID"},
               {.title = "Process", .align = Align::left},
               {.title = "SM", .group = "Average utilisation"},
               {.title = "Memory", .group = "Average utilisation"},
               {.title = "Peak memory"}});
  for (const auto& process : gpu.processes) {
    table.add({{std::to_string(process.pid)},
               {printable(process.name)},
               quantity_cell("_percent", process.utilization_percent.mean()),
               quantity_cell("_percent", process.memory_utilization_percent.mean()),
               bytes_cell(process.memory_bytes.highest())});
  }
  return "\n" + table.render({});
}

std::string gpu_section(const GpuTimeline& measured, const DaemonReport& report) {
  const GpuDetails& gpu = report.details_of(measured);
  const Figure memory_total = last_known(measured, GpuMetric::memory_total);
  const Figure energy = last_known(measured, GpuMetric::energy);
  Spreads spreads;
  each_reported_gauge(measured, gpu,
                      [&](std::string_view name, const char* label, const Series& series,
                          const Figure& latest) { spreads.add(label, name, {series, latest}); });
  Facts facts;
  facts.add("UUID", measured.latest.uuid);
  if (report.falls_short(gpu.counted_seconds))
    facts.add("Read for", "only " + format_duration(gpu.counted_seconds) + " of the run");
  if (measured.latest.is_shared)
    facts.add("Shared", "SM utilisation, memory used and energy are the job's share");
  facts.add("Memory", memory_total, bytes_cell(memory_total));
  facts.add("Energy", energy, {fmt::format("{:.0f} J", energy.value_or(0))});
  for (const auto& info : gpu_event_table) {
    const bool is_time = info.name.ends_with("_seconds");
    const Figure value =
        is_time ? percent(gpu.events[info.metric], gpu.counted_seconds) : gpu.events[info.metric];
    facts.add(info.help, value, is_time ? quantity_cell("_percent", value) : count_cell(value));
  }
  for (const auto& error : gpu.xid_errors)
    facts.add(fmt::format("XID {}", error.code), "at " + format_rfc3339(std::round(error.time)));
  facts.add("Processes", gpu.process_count, count_cell(gpu.process_count));
  return section(printable(fmt::format("GPU {}: {}", gpu.index, measured.latest.model)),
                 spreads.render() + facts.render() + gpu_processes(gpu), {});
}

std::string timeline_section(const DaemonReport& report) {
  if (report.cores_timeline.points.size() < 2) return "";
  Table table({{.align = Align::left}, {.align = Align::left}, {.align = Align::left}});
  const auto add = [&](const std::string& label, std::string_view name, const Sketch& sketch,
                       double least_top) {
    if (sketch.points.empty()) return;
    const double highest = std::ranges::max(sketch.points).value_or(0);
    table.add({{label},
               {sparkline(sketch.points, std::max(highest, least_top), {})},
               {"up to " + quantity_cell(name, highest).text}});
  };
  add("Cores", "cores", report.cores_timeline, 1);
  add("Memory", "_bytes", report.memory_timeline, mib);
  for (const auto& measured : report.measured.gpus) {
    const GpuDetails& gpu = report.details_of(measured);
    add(fmt::format("GPU {}", gpu.index), "_percent", gpu.utilization_timeline, 100);
  }
  const std::string scale =
      "Each mark stands for " + format_duration(report.cores_timeline.step_seconds) + ".";
  return section("Timeline", table.render({}) + hint(scale, {}), {});
}

}  // namespace

std::string daemon_report_text(const DaemonReport& report) {
  std::string text = job_section(report) + host_section(report) + timeline_section(report);
  for (const auto& gpu : report.measured.gpus) text += gpu_section(gpu, report);
  return text;
}

}  // namespace jobperf::view
