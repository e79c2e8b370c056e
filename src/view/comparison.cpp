#include "view/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/seen_memory.hpp"
#include "view/job_list.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

Cell factor_cell(const Figure& factor) {
  return factor ? Cell{fmt::format("{:.2f}", *factor), Tone::heading} : Cell{"-", Tone::quiet};
}

Cell whole_percent_cell(const Figure& percent) {
  return percent ? Cell{fmt::format("{:.0f} %", *percent)} : Cell{"-", Tone::quiet};
}

// Side by side, a part would be taken for the whole.
Figure if_whole(const Total& total, const Figure& figure) {
  return total.is_partial() ? Absent{"only a part of the run was measured"} : figure;
}

Figure seen_peak(const Report& report) {
  const SeenMemory seen = seen_memory(report);
  return seen.basis == MemoryBasis::kept ? Absent{seen.why_blind} : report.used.memory_peak().estimate;
}

Figure time_limit(const Job& job) {
  return job.has_time_limit() ? job.requested.walltime_seconds : Absent{"it has none"};
}

struct ComparedFigure {
  const char* name;
  const char* label;
  Cell (*cell)(const Figure&);
  Figure (*of)(const ComparedRun&, const Report&);
  bool is_of_gpus = false;
};

#define OF(figure)                                                                               \
  []([[maybe_unused]] const ComparedRun& run, [[maybe_unused]] const Report& report) -> Figure { \
    return (figure);                                                                             \
  }

const auto compared_table = std::to_array<ComparedFigure>({
    {"nodes", "Nodes", count_cell, OF(report.job.requested.nodes)},
    {"cores", "Total CPU Cores", count_cell, OF(report.job.requested.cores)},
    {"memory_bytes", "Total Mem", bytes_cell, OF(report.job.requested.memory_bytes)},
    {"gpus", "Total GPUs", count_cell, OF(report.gpus), true},
    {"walltime_limit_seconds", "Walltime Requested", duration_cell, OF(time_limit(report.job))},
    {"walltime_seconds", "Walltime Used", duration_cell, OF(report.used.walltime_seconds)},
    {"cpu_seconds", "CPU Time", cpu_time_cell, OF(if_whole(report.used.cpu(), report.used.cpu().estimate))},
    {"cpu_percent", "CPU Use", whole_percent_cell, OF(if_whole(report.used.cpu(), report.efficiency.cpu))},
    {"memory_peak_bytes", "Memory Used", bytes_cell, OF(seen_peak(report))},
    {"gpu_percent", "GPU Use", whole_percent_cell,
     OF(if_whole(report.used.gpus.utilization_mean_percent,
                 report.used.gpus.utilization_mean_percent.estimate)),
     true},
    {"core_hours", "Core-Hours", hours_cell, OF(ratio(report.held.core_seconds, 3600))},
    {"gpu_hours", "GPU-Hours", hours_cell, OF(ratio(report.held.gpu_seconds, 3600)), true},
    {"speed_up", "Speed-Up", factor_cell, OF(run.speed_up)},
    {"parallel_efficiency_percent", "Parallel Efficiency", whole_percent_cell,
     OF(run.parallel_efficiency_percent)},
    {"relative_cost", "Relative Cost", factor_cell, OF(run.relative_cost)},
});

#undef OF

}  // namespace

NamedTexts compared_texts(const ComparedRun& run) {
  const Job& job = run.report->job;
  return {{"job_id", job.id}, {"name", job.name}, {"state", job.state}};
}

NamedFigures compared_figures(const ComparedRun& run) {
  NamedFigures figures;
  for (const auto& figure : compared_table) figures.emplace_back(figure.name, figure.of(run, *run.report));
  return figures;
}

std::string text_comparison(const Comparison& comparison, const Style& style) {
  const auto& runs = comparison.runs;
  std::vector<Column> columns(runs.size() + 1);
  columns.front().align = Align::left;
  Table table(std::move(columns));
  const auto add = [&](const char* label, const auto& cell_of) {
    std::vector<Cell> row{{label}};
    for (const auto& run : runs) row.push_back(cell_of(run));
    table.add(std::move(row));
  };
  constexpr size_t widest_name = 24;
  add("Job ID", [](const ComparedRun& run) { return Cell{printable(run.report->job.id), Tone::heading}; });
  add("Job Name", [](const ComparedRun& run) {
    return Cell{cut_to_width(printable(run.report->job.name), widest_name)};
  });
  add("Status", [](const ComparedRun& run) { return state_cell(run.report->job.state); });
  const bool has_gpus =
      std::ranges::any_of(runs, [](const ComparedRun& run) { return run.report->gpus.value_or(0) > 0; });
  for (const auto& figure : compared_table) {
    if (has_gpus || !figure.is_of_gpus)
      add(figure.label, [&](const ComparedRun& run) { return figure.cell(figure.of(run, *run.report)); });
  }
  const auto paragraphs = [&](const std::vector<std::string>& sentences, const char* mark) {
    std::string text;
    for (const auto& sentence : sentences)
      text += mark + wrap(printable(sentence), std::string_view(mark).size(), style.width) + "\n";
    return text;
  };
  std::string text = section("Runs Side by Side", table.render(style), style);
  if (!comparison.doubts.empty())
    text += section("These May Not Be the Same Work", paragraphs(comparison.doubts, "  - "), style);
  text += section("Which Size",
                  paragraphs({comparison.conclusion}, "  ") + paragraphs(comparison.remarks, "  "), style);
  text.pop_back();
  return text;
}

std::string csv_comparison(const Comparison& comparison) {
  std::string text;
  for (const auto& run : comparison.runs) {
    NamedFigures figures = compared_figures(run);
    figures.emplace_back("chosen", run.report == comparison.choice ? 1 : 0);
    figures.emplace_back("same_work", comparison.doubts.empty() ? 1 : 0);
    if (text.empty()) text = csv_header(compared_texts(run), figures);
    text += csv_row(compared_texts(run), figures);
  }
  return text;
}

}  // namespace jobperf::view
