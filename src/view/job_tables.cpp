#include "view/job_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/units.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

Cell time_cell(std::optional<double> time) {
  return time ? Cell{format_local_time(*time)} : Cell{"-", Tone::quiet};
}

Table usage_table(const char* first_title) {
  return Table({{first_title, Align::left},
                {"State", Align::left},
                {"Walltime"},
                {.title = "Used", .group = "Cores"},
                {.title = "Of Request", .group = "Cores"},
                {.title = "Used", .group = "Peak Memory"},
                {.title = "Of Request", .group = "Peak Memory"}});
}

void add_usage(Table& table, const std::string& label, const Report& report) {
  table.add({{printable(label)},
             state_cell(report.job.state),
             duration_cell(report.used.walltime_seconds),
             cores_cell(report.used.cores_mean),
             percent_cell(report.efficiency.cpu),
             bytes_cell(report.used.memory_peak().estimate),
             percent_cell(report.efficiency.memory)});
}

void add_steps(Table& table, const Report& report, const std::string& prefix) {
  for (const auto& step : report.job.steps) {
    table.add({{printable(prefix + step.id)},
               {printable(step.name)},
               state_cell(step.state),
               count_cell(step.tasks),
               time_cell(step.start_time),
               time_cell(step.end_time),
               cpu_time_cell(step.cpu_seconds),
               bytes_cell(step.memory_peak_bytes)});
  }
}

}  // namespace

std::string parts_section(const Report& report, bool all_rows, const Style& style) {
  if (report.parts.empty()) return "";
  std::vector<const Report*> shown;
  shown.reserve(report.parts.size());
  for (const auto& part : report.parts) shown.push_back(&part);
  std::string footer;
  if (!all_rows && shown.size() > most_rows && report.kind == JobKind::array)
    return hint(fmt::format("--all lists each of the {} tasks.", report.job.task_count), style) + "\n";
  if (!all_rows && shown.size() > most_rows) {
    std::ranges::stable_partition(shown, [](const Report* part) { return part->job.state != "COMPLETED"; });
    shown.resize(most_rows);
    footer = hint(fmt::format("{} of {} rows, those not completed first; --all lists every one.", most_rows,
                              report.parts.size()),
                  style);
  }
  const bool is_array = report.kind == JobKind::array;
  Table table = usage_table(is_array ? "Task" : "Component");
  for (const Report* part : shown) {
    const auto label = [&](const Report& one) {
      return part->job.id + (part->job.attempt > 1 ? fmt::format(" (attempt {})", one.job.attempt) : "");
    };
    for (const auto& attempt : part->earlier_attempts) add_usage(table, label(attempt), attempt);
    add_usage(table, label(*part), *part);
  }
  return section(is_array ? "Array Tasks" : "Components", table.render(style) + footer, style);
}

std::string attempts_section(const Report& report, const Style& style) {
  if (report.earlier_attempts.empty()) return "";
  Table table = usage_table("Attempt");
  for (const auto& attempt : report.earlier_attempts)
    add_usage(table, std::to_string(attempt.job.attempt), attempt);
  add_usage(table, std::to_string(report.job.attempt), report);
  const auto total =
      fmt::format("{:.2f} core-hours in all.", report.core_seconds_all_attempts.value_or(0) / 3600);
  return section("Attempts", table.render(style) + hint(total, style), style);
}

std::string steps_section(const Report& report, const Style& style) {
  const auto has_steps = [](const Report& part) { return !part.job.steps.empty(); };
  if (!has_steps(report) && std::ranges::none_of(report.parts, has_steps)) {
    return section("Steps", hint("The scheduler lists none.", style), style);
  }
  Table table({{"Step", Align::left},
               {"Name", Align::left},
               {"State", Align::left},
               {"Tasks"},
               {"Start", Align::left},
               {"End", Align::left},
               {"CPU Time"},
               {"Peak Memory"}});
  add_steps(table, report, "");
  for (const auto& part : report.parts) add_steps(table, part, part.job.id + ".");
  return section("Steps", table.render(style), style);
}

std::string job_choice(const std::vector<Report>& reports, const Style& style) {
  if (reports.empty()) return "You have no jobs in the queue, and none that ended in the last week.\n";
  Table table({{"Job ID", Align::left},
               {"State", Align::left},
               {"Start", Align::left},
               {"Walltime"},
               {"Cores"},
               {"Name", Align::left}});
  for (const auto& report : reports) {
    const Job& job = report.job;
    table.add({{printable(job.id)},
               state_cell(job.state),
               time_cell(job.start_time),
               duration_cell(report.used.walltime_seconds),
               count_cell(job.requested.cores),
               {printable(job.name)}});
  }
  return section("Your Recent Jobs", table.render(style), style) + "For a report, name one: jobperf JOB\n";
}

std::string recordings_list(const std::vector<RecordingSummary>& summaries, const std::string& path,
                            const Style& style) {
  if (summaries.empty())
    return fmt::format("There are no recordings in {}; make one with 'jobperf submit' or -record.\n",
                       printable(path));
  Table table({{"Job ID", Align::left},
               {.title = "Cluster", .align = Align::left, .optional = true},
               {"State", Align::left},
               {"Start", Align::left},
               {"Walltime"},
               {"Cores Used"},
               {"Peak Memory"},
               {"Samples"},
               {"Name", Align::left}});
  for (const auto& summary : summaries) {
    table.add({{printable(summary.job_id)},
               {printable(summary.cluster)},
               state_cell(summary.state),
               time_cell(summary.start_time),
               duration_cell(summary.walltime_seconds),
               cores_cell(ratio(summary.cpu_seconds, summary.walltime_seconds)),
               bytes_cell(summary.memory_peak_bytes),
               count_cell(summary.samples),
               {printable(summary.name)}});
  }
  return section("Recordings in " + printable(path), table.render(style), style) +
         "For a report: jobperf -load JOB\n";
}

}  // namespace jobperf::view
