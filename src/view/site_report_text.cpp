#include "view/site_report_text.hpp"

#include <fmt/core.h>

#include <cmath>

#include "model/units.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

// By the unit at the end of its name.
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
  void add(std::string_view label, std::string_view name, const Statistic& value) {
    table_.add({{std::string(label)},
                quantity_cell(name, value.mean),
                quantity_cell(name, value.minimum),
                quantity_cell(name, value.maximum)});
  }
  std::string render() const { return table_.render({}) + "\n"; }

 private:
  Table table_{{{.align = Align::left}, {.title = "Average"}, {.title = "Minimum"}, {.title = "Maximum"}}};
};

std::string stay_section(const SiteReport& report) {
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
  if (!report.is_complete && report.values[Metric::cpu])
    facts.add("Totals", "only up to " + format_rfc3339(std::round(report.totals_time)));
  if (!report.gpus.absent.empty()) facts.add("GPUs", "figures are missing: " + report.gpus.absent);
  return section(printable("Job " + job.id + " on " + report.node), facts.render(), {});
}

std::string host_section(const SiteReport& report) {
  Spreads spreads;
  spreads.add("Cores used", "cores", report.cores);
  spreads.add("Memory used", "memory_bytes", report.memory_bytes);
  const auto& values = report.values;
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
  facts.add("Measured by", report.method);
  return section("CPU and memory", spreads.render() + facts.render(), {});
}

std::string gpu_processes(const SiteGpu& gpu) {
  if (gpu.processes.empty()) return "";
  Table table({{.title = "PID"},
               {.title = "Process", .align = Align::left},
               {.title = "SM", .group = "Average utilisation"},
               {.title = "Memory", .group = "Average utilisation"},
               {.title = "Peak memory"}});
  for (const auto& process : gpu.processes) {
    table.add({{std::to_string(process.pid)},
               {printable(process.name)},
               quantity_cell("_percent", process.utilization_percent.mean),
               quantity_cell("_percent", process.memory_utilization_percent.mean),
               bytes_cell(process.memory_bytes.maximum)});
  }
  return "\n" + table.render({});
}

std::string gpu_section(const SiteGpu& gpu, const SiteReport& report) {
  Spreads spreads;
  for (const auto& info : gpu_gauge_table) spreads.add(info.help, info.name, gpu.gauges[info.metric]);
  Facts facts;
  facts.add("UUID", gpu.uuid);
  if (report.falls_short(gpu.counted_seconds))
    facts.add("Read for", "only " + format_duration(gpu.counted_seconds) + " of the run");
  if (gpu.is_shared) facts.add("Shared", "SM utilisation, memory used and energy are the job's share");
  facts.add("Memory", gpu.memory_total_bytes, bytes_cell(gpu.memory_total_bytes));
  facts.add("Energy", gpu.energy_joules, {fmt::format("{:.0f} J", gpu.energy_joules.value_or(0))});
  for (const auto& info : gpu_event_table) {
    const bool is_time = info.name.ends_with("_seconds");
    const Figure value =
        is_time ? percent(gpu.events[info.metric], gpu.counted_seconds) : gpu.events[info.metric];
    facts.add(info.help, value, is_time ? quantity_cell("_percent", value) : count_cell(value));
  }
  for (const auto& error : gpu.xid_errors)
    facts.add(fmt::format("XID {}", error.code), "at " + format_rfc3339(std::round(error.time)));
  facts.add("Processes", gpu.process_count, count_cell(gpu.process_count));
  return section(printable(fmt::format("GPU {}: {}", gpu.index, gpu.model)),
                 spreads.render() + facts.render() + gpu_processes(gpu), {});
}

}  // namespace

std::string site_report_text(const SiteReport& report) {
  std::string text = stay_section(report) + host_section(report);
  for (const auto& gpu : report.gpus.items) text += gpu_section(gpu, report);
  return text;
}

}  // namespace jobperf::view
