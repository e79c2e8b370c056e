#include "view/text_report.hpp"

#include <fmt/core.h>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "view/advice.hpp"
#include "view/array_summary.hpp"
#include "view/job_tables.hpp"
#include "view/node_tables.hpp"
#include "view/overview.hpp"
#include "view/printable.hpp"
#include "view/process_table.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

Cell or_reason(Cell cell, const Figure& figure) {
  return figure ? std::move(cell) : Cell{printable(figure.reason()), Tone::quiet};
}

Cell status_cell(const Job& job) {
  Cell cell = state_cell(job.state);
  std::vector<std::string> details;
  if (!job.reason.empty()) details.push_back(printable(job.reason));
  if (job.expected_start_time) details.push_back("may start " + format_local_time(*job.expected_start_time));
  if (job.exit_code > 0) details.push_back(fmt::format("exit code {}", *job.exit_code));
  if (job.exit_signal > 0 && job.state != "OUT_OF_MEMORY")
    details.push_back(fmt::format("signal {}", *job.exit_signal));
  if (job.has_ended() && !job.has_started()) details.emplace_back("never ran");
  if (job.attempt > 1) details.push_back(fmt::format("attempt {}", job.attempt));
  if (!details.empty()) cell.text += " (" + join(details, ", ") + ")";
  return cell;
}

Cell nodes_cell(const Job& job) {
  constexpr size_t longest_list = 50;
  Cell cell = count_cell(job.requested.nodes);
  const std::string names = printable(compress_hosts(job.node_names()));
  if (!names.empty() && names.size() <= longest_list) cell.text += " (" + names + ")";
  return cell;
}

std::string summary(const Report& report, const Style& style) {
  const Job& job = report.job;
  const Resources& requested = job.requested;
  Table table({{.align = Align::left}, {.align = Align::left}});
  const auto add = [&](const char* label, Cell value) { table.add({{label}, std::move(value)}); };
  add("Job ID", {printable(job.id)});
  add("Job Name", {printable(job.name)});
  add("Nodes", or_reason(nodes_cell(job), requested.nodes));
  add("Total CPU Cores", or_reason(count_cell(requested.cores), requested.cores));
  add("Total Mem", or_reason(bytes_cell(requested.memory_bytes), requested.memory_bytes));
  add("Total GPUs", or_reason(count_cell(requested.gpus), requested.gpus));
  add("Walltime Requested", or_reason(duration_cell(requested.walltime_seconds), requested.walltime_seconds));
  add("Status", status_cell(job));
  if (report.kind == JobKind::array) {
    std::vector<std::string> counts;
    counts.reserve(report.part_states.size());
    for (const auto& [state, count] : report.part_states)
      counts.push_back(fmt::format("{} {}", count, printable(state)));
    add("Tasks", {fmt::format("{} ({})", job.task_count, join(counts, ", "))});
  }
  return section("Job Summary", table.render(style), style);
}

Tone limit_tone(double percent) {
  return percent > 90 ? Tone::bad : Tone::plain;
}

std::string provenance(const Report& report) {
  const Usage& used = report.used;
  std::vector<std::string> sentences;
  const auto origin = [](MeasuredBy source) {
    if (source == MeasuredBy::accounting) return "from the scheduler's accounting";
    return source == MeasuredBy::cgroup ? "measured by the kernel" : "summed over the job's processes";
  };
  if (used.cpu_seconds)
    sentences.push_back(
        fmt::format("CPU time: {}, {}.", cpu_time_cell(used.cpu_seconds).text, origin(used.cpu_source)));
  if (used.memory_peak_bytes) {
    const bool is_exact = used.memory_source == MeasuredBy::cgroup && !peak_is_uncertain(used);
    sentences.push_back(fmt::format(
        "Memory: the {}, {} {}.", report.kind == JobKind::array ? "largest task's peak" : "peak",
        is_exact ? "" : "an estimate",
        is_exact || used.memory_source != MeasuredBy::cgroup ? origin(used.memory_source)
                                                             : "between the bounds in the notes"));
  }
  if (!used.cpu_seconds && used.cpu_seconds.reason() == used.memory_peak_bytes.reason()) {
    sentences.push_back("CPU and memory were not measured: " + used.cpu_seconds.reason() + ".");
  } else {
    if (!used.cores_mean) sentences.push_back("No average of cores: " + used.cores_mean.reason() + ".");
    if (!used.memory_peak_bytes)
      sentences.push_back("Memory was not measured: " + used.memory_peak_bytes.reason() + ".");
  }
  if (report.kind == JobKind::array)
    sentences.emplace_back("Walltime is added up, and cores are averaged, over the tasks that started.");
  const bool has_gpu_figures = used.gpus.utilization_mean_percent || used.gpus.memory_peak_bytes;
  if (has_gpu_figures && used.measured_since && !report.job.is_command()) {
    sentences.push_back("GPUs: measured since " + format_local_time(*used.measured_since) + ".");
  } else if (!has_gpu_figures && !used.measured_since && report.job.requested.gpus.value_or(0) > 0) {
    sentences.push_back("GPU use was not measured: " + used.gpus.memory_peak_bytes.reason() + ".");
  }
  if (used.incomplete) sentences.emplace_back("Part of the job is missing from these figures.");
  return join(sentences, " ");
}

std::string overall(const Report& report, const Style& style) {
  const Usage& used = report.used;
  const Efficiency& efficiency = report.efficiency;
  Table table({{.align = Align::left},
               {""},
               {.title = "Percent of Request", .optional = true},
               {.align = Align::left}});
  const auto add = [&](const char* label, Cell value, const Figure& percent, Tone (*tone)(double)) {
    table.add({{label},
               std::move(value),
               percent_cell(percent),
               bar_cell(percent, tone(percent.value_or(0)), style)});
  };
  const bool is_brief = used.walltime_seconds.value_or(60) < 60 && report.job.is_command();
  add("Walltime Used", (is_brief ? cpu_time_cell : duration_cell)(used.walltime_seconds), efficiency.walltime,
      limit_tone);
  add("Avg CPU Cores Used", cores_cell(used.cores_mean), efficiency.cpu, cpu_tone);
  add("Memory Used", bytes_cell(used.memory_peak_bytes), efficiency.memory, limit_tone);
  const GpuUsage& gpus = used.gpus;
  if (gpus.utilization_mean_percent) {
    add("Avg GPUs Used", cores_cell(gpus.busy_mean), gpus.utilization_mean_percent, gpu_tone);
  } else if (gpus.utilization_peak_percent) {
    add("Peak GPU Usage", {}, gpus.utilization_peak_percent, gpu_tone);
  }
  if (gpus.memory_peak_bytes)
    add("GPU Memory Used", bytes_cell(gpus.memory_peak_bytes), gpus.memory_percent, limit_tone);
  if (gpus.energy_joules) table.add({{"GPU Energy"}, energy_cell(gpus.energy_joules)});
  std::string body = table.render(style);
  const std::string remarks = wrap(printable(provenance(report)), 2, style.width);
  for (const auto line : split(remarks, '\n')) body += hint(trim(line), style);
  return section("Overall Job Resource Usage", body, style);
}

std::string notes(const Report& report, const Style& style) {
  std::string body;
  for (const auto& note : report.notes) body += "  - " + wrap(printable(note), 4, style.width) + "\n";
  return body.empty() ? "" : section("Notes", body, style);
}

}  // namespace

std::string headline(const Report& report, const Style& style) {
  const Cell status = status_cell(report.job);
  return fmt::format("Job {} ({}): {}", printable(report.job.id), printable(report.job.name),
                     style.paint(status.text, status.tone));
}

std::string text_report(const Report& report, const TextOptions& options, const Style& style) {
  std::string text = summary(report, style);
  if (report.job.has_started()) text += overall(report, style);
  text += overview_section(report, style);
  text += node_sections(report, options.all_rows, style);
  text += array_sections(report, style);
  text += parts_section(report, options.all_rows, style);
  text += attempts_section(report, style);
  if (options.steps) text += steps_section(report, style);
  if (options.processes) text += processes_section(report, options.all_rows, style);
  text += findings_section(report.findings, style);
  text += suggestion_section(report, style);
  text += notes(report, style);
  text.pop_back();
  return text;
}

}  // namespace jobperf::view
