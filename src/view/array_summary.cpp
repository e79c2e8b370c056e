#include "view/array_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/runs.hpp"
#include "analysis/task_spread.hpp"
#include "model/text.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

using CellOf = Cell (*)(const Figure&);

std::string histogram(const char* title, const TaskSpread& spread, size_t tasks, CellOf cell,
                      const Style& style) {
  constexpr double longest_bar = 40;
  if (spread.counts.empty()) return "";
  Table table({{"From"}, {"To"}, {"Tasks"}, {.align = Align::left}});
  const auto most = static_cast<double>(std::ranges::max(spread.counts));
  const double width = (spread.highest - spread.lowest) / static_cast<double>(spread.counts.size());
  double from = spread.lowest;
  for (const size_t count : spread.counts) {
    std::string bar;
    const auto length = static_cast<size_t>(std::ceil(static_cast<double>(count) / most * longest_bar));
    for (size_t mark = 0; mark < length; ++mark) bar += style.unicode ? "▇" : "#";
    table.add({cell(from),
               cell(from + width),
               {std::to_string(count), count > 0 ? Tone::plain : Tone::quiet},
               {bar}});
    from += width;
  }
  const std::string part = spread.measured < tasks
                               ? fmt::format("; only {} of {} tasks were measured", spread.measured, tasks)
                               : "";
  return section(fmt::format("Tasks by {} (median {}{})", title, cell(spread.median).text, part),
                 table.render(style), style);
}

template <class Describe>
std::string task_line(const std::string& label, const std::vector<const Report*>& tasks,
                      const Describe& describe, const Style& style) {
  constexpr size_t most_named = 8;
  if (tasks.empty()) return "";
  std::vector<std::string> names;
  for (size_t index = 0; index < std::min(tasks.size(), most_named); ++index)
    names.push_back(printable(tasks[index]->job.id) + describe(*tasks[index]));
  const std::string more =
      tasks.size() > most_named ? fmt::format(" and {} more", tasks.size() - most_named) : "";
  return "  " + wrap(label + ": " + join(names, ", ") + more, 4, style.width) + "\n";
}

}  // namespace

std::string array_sections(const Report& report, const Style& style) {
  constexpr size_t fewest_for_histograms = 5;
  if (report.kind != JobKind::array || report.parts.size() < fewest_for_histograms) return "";
  const TaskSpreads spreads = spreads_of(report);
  std::map<std::string, std::vector<const Report*>> failed_by_state;
  for (const auto& task : report.parts) {
    if (has_failed(task.job)) failed_by_state[task.job.state].push_back(&task);
  }

  std::string notable;
  for (const auto& [state, tasks] : failed_by_state) {
    const auto exit_code = [](const Report& task) {
      return task.job.exit_code > 0 ? fmt::format(" (exit code {})", *task.job.exit_code) : "";
    };
    notable += task_line(printable(state), tasks, exit_code, style);
  }
  const auto in_brackets = [](const Cell& cell) { return " (" + cell.text + ")"; };
  notable += task_line(
      "Unusual walltime", spreads.walltime_seconds.outliers,
      [&](const Report& task) { return in_brackets(duration_cell(task.used.walltime_seconds)); }, style);
  notable += task_line(
      "Unusual CPU use", spreads.cpu_percent.outliers,
      [&](const Report& task) { return in_brackets(percent_cell(task.efficiency.cpu)); }, style);
  notable += task_line(
      "Unusual memory", spreads.memory_peak_bytes.outliers,
      [&](const Report& task) { return in_brackets(bytes_cell(task.used.memory_peak().estimate)); }, style);
  std::vector<const Report*> requeued = runs_of(report);
  std::erase_if(requeued, [](const Report* task) { return task->earlier_attempts.empty(); });
  const auto attempts = [](const Report& task) {
    Figure peak;
    for (const Report* attempt : with_earlier_attempts({&task}))
      peak.raise_to(attempt->used.memory_peak().estimate);
    return fmt::format(" ({}{})", counted(task.job.attempt, "attempt"),
                       peak ? ", up to " + bytes_cell(peak).text : "");
  };
  notable += task_line("Requeued", requeued, attempts, style);
  const size_t started = runs_of(report).size();
  return histogram("Walltime", spreads.walltime_seconds, spreads.walltime_seconds.measured, duration_cell,
                   style) +
         histogram("CPU Use", spreads.cpu_percent, started, percent_cell, style) +
         histogram("Peak Memory", spreads.memory_peak_bytes, started, bytes_cell, style) +
         (notable.empty() ? "" : section("Failed and Outlying Tasks", notable, style));
}

}  // namespace jobperf::view
