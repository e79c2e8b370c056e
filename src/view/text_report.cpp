#include "view/text_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "analysis/runs.hpp"
#include "analysis/waiting.hpp"
#include "analysis/whole_report.hpp"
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
#include "view/program_table.hpp"
#include "view/table.hpp"
#include "view/why_text.hpp"
#include "view/workload_advice.hpp"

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

// An array's tasks may share nodes, so theirs are counted by name.
Cell nodes_cell(const Report& report) {
  constexpr size_t longest_list = 50;
  Cell cell = count_cell(report.job.requested.nodes);
  std::vector<std::string> names = report.job.node_names();
  std::string each;
  if (report.kind == JobKind::array) {
    std::set<std::string> distinct;
    for (const auto& task : report.parts)
      std::ranges::copy(task.job.node_names(), std::inserter(distinct, distinct.end()));
    names = {distinct.begin(), distinct.end()};
    each = count_cell(report.parts.front().job.requested.nodes).text + " for each task";
    if (names.empty()) return {each};
    cell = count_cell(static_cast<double>(names.size()));
  }
  const std::string list = printable(compress_hosts(names));
  if (!list.empty() && list.size() <= longest_list) cell.text += " (" + list + ")";
  if (!each.empty()) cell.text += ", " + each;
  return cell;
}

Cell gpus_cell(const Report& report) {
  const Job& job = report.job;
  std::vector<std::string> shares;
  if (job.gpu_shards) shares.push_back(counted(*job.gpu_shards, "GPU shard"));
  if (job.gpu_mps) shares.push_back(counted(*job.gpu_mps, "MPS unit"));
  if (job.shares_gpus && shares.empty()) shares.emplace_back("a share of a GPU (shards or MPS)");
  if (shares.empty()) return or_reason(count_cell(report.gpus), report.gpus);
  if (report.gpus.value_or(0) > 0) shares.insert(shares.begin(), count_cell(report.gpus).text);
  return {join(shares, ", and ")};
}

std::string summary(const Report& report, const Style& style) {
  const Job& job = report.job;
  const Resources& requested = job.requested;
  Table table({{.align = Align::left}, {.align = Align::left}});
  const auto add = [&](const char* label, Cell value) { table.add({{label}, std::move(value)}); };
  add("Job ID", {printable(job.id)});
  add("Job Name", {printable(job.name)});
  add("Nodes", or_reason(nodes_cell(report), requested.nodes));
  add("Total CPU Cores", or_reason(count_cell(requested.cores), requested.cores));
  add("Total Mem", or_reason(bytes_cell(requested.memory_bytes), requested.memory_bytes));
  add("Total GPUs", gpus_cell(report));
  add("Walltime Requested", or_reason(duration_cell(requested.walltime_seconds), requested.walltime_seconds));
  add("Status", status_cell(job));
  if (report.kind == JobKind::array) {
    std::vector<std::string> counts;
    counts.reserve(report.part_states.size());
    for (const auto& [state, count] : report.part_states)
      counts.push_back(fmt::format("{} {}", count, printable(state)));
    add("Tasks", {fmt::format("{} ({})", job.task_count, join(counts, ", "))});
  }
  add("Verdict", {printable(report.verdict.message), tone_of(report.verdict.level)});
  return section("Job Summary", table.render(style), style);
}

std::string origin_of(const Total& total) {
  if (total.measured_by == MeasuredBy::accounting)
    return contains(total.origin, "accounting") ? "from the scheduler's accounting" : "from " + total.origin;
  return total.measured_by == MeasuredBy::cgroup ? "measured by the kernel"
                                                 : "summed over the job's processes";
}

std::string provenance_of_the_peak(const Report& report) {
  const Total& peak = report.used.memory_peak();
  std::string how = "an estimate " + origin_of(peak);
  const bool is_array = report.kind == JobKind::array;
  const auto runs = runs_of(report);
  if (peak.measured_by == MeasuredBy::cgroup)
    how = peak_is_uncertain(is_array && !runs.empty() ? fullest_of(runs) : report)
              ? "an estimate between the bounds in the notes"
              : origin_of(peak);
  std::string text = fmt::format("Memory: the {}{}, {}.", is_array ? "largest task's peak" : "peak",
                                 peak.is_whole() ? "" : " of the part that was seen", how);
  const auto polled = std::ranges::count_if(runs, [](const Report* run) {
    const Total& own = run->used.memory_peak();
    return own.estimate && own.measured_by == MeasuredBy::accounting;
  });
  if (is_array && polled > 0 && peak.measured_by != MeasuredBy::accounting) {
    text += fmt::format(" For {} there is only accounting's estimate, which may be too low.",
                        counted(static_cast<double>(polled), "other task"));
  }
  return text;
}

std::string provenance(const Report& report) {
  const Usage& used = report.used;
  const Total& cpu = used.cpu();
  const Total& peak = used.memory_peak();
  std::vector<std::string> sentences;
  if (cpu.estimate) {
    sentences.push_back(fmt::format("CPU time: {}{}, {}.", cpu.is_whole() ? "" : "at least ",
                                    cpu_time_cell(cpu.estimate).text, origin_of(cpu)));
  }
  if (peak.estimate) sentences.push_back(provenance_of_the_peak(report));
  if (!cpu.estimate && cpu.estimate.reason() == peak.estimate.reason()) {
    sentences.push_back("CPU and memory were not measured: " + cpu.estimate.reason() + ".");
  } else {
    if (!used.cores_mean) sentences.push_back("No average of cores: " + used.cores_mean.reason() + ".");
    if (!peak.estimate) sentences.push_back("Memory was not measured: " + peak.estimate.reason() + ".");
  }
  if (report.kind == JobKind::array)
    sentences.emplace_back("Walltime is added up, and cores are averaged, over the tasks that started.");
  const Total& busy = used.gpus.utilization_mean_percent;
  const Figure& gpu_memory = used.gpus.memory_peak_bytes.estimate;
  if (busy.estimate && !busy.unseen.empty()) {
    sentences.push_back("GPUs: " + busy.unseen + ".");
  } else if (!busy.estimate && !gpu_memory && !used.measured_since &&
             (report.gpus.value_or(0) > 0 || report.job.shares_gpus)) {
    sentences.push_back("GPU use was not measured: " + gpu_memory.reason() + ".");
  }
  if (used.incomplete)
    sentences.emplace_back("Part of the job is missing from some figures; the notes say which.");
  return join(sentences, " ");
}

std::string overall(const Report& report, const Style& style) {
  const Usage& used = report.used;
  const Efficiency& efficiency = report.efficiency;
  const Tones& tones = report.tones;
  Table table({{.align = Align::left},
               {""},
               {.title = "Percent of Request", .optional = true},
               {.align = Align::left},
               {.align = Align::left, .optional = true}});
  const auto add = [&](const char* label, Cell value, const Figure& percent, Level level,
                       const Total& total) {
    const auto seen = seen_for(total.coverage) + " of the run";
    table.add({{label},
               std::move(value),
               percent_cell(percent),
               bar_cell(percent, tone_of(level), style),
               {total.estimate && total.is_partial() ? seen : "", Tone::quiet}});
  };
  const bool is_brief = used.walltime_seconds.value_or(60) < 60 && report.job.is_command();
  add("Walltime Used", (is_brief ? cpu_time_cell : duration_cell)(used.walltime_seconds), efficiency.walltime,
      tones.walltime, {});
  add("Avg CPU Cores Used", cores_cell(used.cores_mean), efficiency.cpu, tones.cpu, used.cpu());
  add("Memory Used", bytes_cell(used.memory_peak().estimate), efficiency.memory, tones.memory,
      used.memory_peak());
  const GpuUsage& gpus = used.gpus;
  if (const Total& mean = gpus.utilization_mean_percent; mean.estimate) {
    add("Avg GPUs Used", cores_cell(gpus.busy_mean), mean.estimate, tones.gpu, mean);
  } else if (const Total& peak = gpus.utilization_peak_percent; peak.estimate) {
    add("Peak GPU Usage", {}, peak.estimate, tones.gpu, peak);
  }
  if (const Figure& bytes = gpus.memory_peak_bytes.estimate)
    add("GPU Memory Used", bytes_cell(bytes), gpus.memory_percent, tones.gpu_memory, gpus.memory_peak_bytes);
  if (const Figure& joules = gpus.energy_joules.estimate) table.add({{"GPU Energy"}, energy_cell(joules)});
  std::string body = table.render(style);
  const std::string remarks = wrap(printable(provenance(report)), 2, style.width);
  for (const auto line : split(remarks, '\n')) body += hint(trim(line), style);
  return section("Overall Job Resource Usage", body, style);
}

std::string waiting_section(const Report& report, const Style& style) {
  const auto waiting = why_it_waits(report);
  if (!waiting) return "";
  const auto line = [&](const std::string& text) {
    return "  " + wrap(printable(text), 2, style.width) + "\n";
  };
  return section(report.job.has_started() ? "Why the Next Task Waits" : "Why It Waits",
                 line(waiting->why) + line("What to do: " + waiting->what_to_do), style);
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
  text += waiting_section(report, style);
  if (report.job.has_started()) text += overall(report, style);
  text += overview_section(report, style);
  text += node_sections(report, options.all_rows, style);
  text += programs_section(report, options.all_rows, style);
  text += array_sections(report, style);
  text += parts_section(report, options.all_rows, style);
  text += attempts_section(report, style);
  if (options.steps) text += steps_section(report, style);
  if (options.processes) text += processes_section(report, options.all_rows, style);
  text += why_sections(report, options.all_rows, style);
  text += findings_section(report.findings, style);
  text += suggestion_section(report, style);
  if (report.array_advice) text += array_advice_sections(*report.array_advice, style);
  text += notes(report, style);
  text.pop_back();
  return text;
}

}  // namespace jobperf::view
