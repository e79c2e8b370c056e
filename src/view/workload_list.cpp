#include "view/workload_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "view/export.hpp"
#include "view/job_list.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

Cell failures_cell(const Workload& workload) {
  if (workload.failed == 0) return {"0", Tone::quiet};
  std::vector<std::string> limits;
  if (workload.out_of_memory > 0) limits.push_back(fmt::format("{} memory", workload.out_of_memory));
  if (workload.timed_out > 0) limits.push_back(fmt::format("{} time", workload.timed_out));
  return {count_cell(workload.failed).text + (limits.empty() ? "" : " (" + join(limits, ", ") + ")"),
          Tone::bad};
}

}  // namespace

NamedTexts workload_texts(const Workload& workload) {
  return {{"workload", workload.label()},
          {"kind", std::string(name_of(workload.name.kind))},
          {"user", workload.name.user}};
}

NamedFigures workload_figures(const Workload& workload) {
  const RunSpread memory = spread_of_values(workload.peak_bytes);
  const RunSpread time = spread_of_values(workload.seconds);
  NamedFigures figures{{"runs", workload.runs},
                       {"failed", workload.failed},
                       {"out_of_memory", workload.out_of_memory},
                       {"timed_out", workload.timed_out},
                       {"measured", static_cast<double>(workload.peak_bytes.size())},
                       {"bounded", workload.bounded},
                       {"memory_requested_highest_bytes", workload.most_requested_bytes},
                       {"memory_peak_lowest_bytes", memory.lowest},
                       {"memory_peak_median_bytes", memory.median},
                       {"memory_peak_p90_bytes", memory.ninetieth_percentile},
                       {"memory_peak_highest_bytes", memory.highest},
                       {"walltime_lowest_seconds", time.lowest},
                       {"walltime_median_seconds", time.median},
                       {"walltime_p90_seconds", time.ninetieth_percentile},
                       {"walltime_highest_seconds", time.highest}};
  std::ranges::copy(named_figures(workload.tally), std::back_inserter(figures));
  return figures;
}

std::string csv_header(const NamedTexts& texts, const NamedFigures& figures) {
  std::vector<std::string> names;
  for (const auto& [name, text] : texts) names.emplace_back(name);
  for (const auto& [name, figure] : figures) names.emplace_back(name);
  return join(names, ",") + "\n";
}

std::string csv_row(const NamedTexts& texts, const NamedFigures& figures) {
  std::string row;
  for (const auto& [name, text] : texts) row += "," + csv_text(text);
  for (const auto& [name, figure] : figures) row += csv_number(figure);
  return row.substr(1) + "\n";
}

std::string csv_workloads(const std::vector<Listed>& rows) {
  std::string text = csv_header(workload_texts({}), workload_figures({}));
  for (const auto& row : rows)
    text += csv_row(workload_texts(*row.workload), workload_figures(*row.workload));
  return text;
}

std::string text_workloads(const std::vector<Listed>& rows, const Style& style) {
  if (rows.empty()) return no_job_matches;
  const auto user_of = [](const Listed& row) { return row.workload->name.user; };
  const bool has_one_user = std::ranges::count(rows, user_of(rows.front()), user_of) == std::ssize(rows);
  Table table({{"Workload", Align::left},
               {.title = "User", .align = Align::left, .optional = true},
               {"Runs"},
               {"Failed"},
               {"Measured"},
               {.title = "Asked", .group = "Memory"},
               {.title = "Median", .group = "Memory"},
               {.title = "Highest", .group = "Memory"},
               {.title = "Median", .group = "Walltime"},
               {.title = "Longest", .group = "Walltime"},
               {.title = "GiB-h", .group = "Unused"},
               {.title = "Core-h", .group = "Unused"},
               optional_column("GPU-h", "Unused")});
  Workload all;
  double measured = 0;
  const auto add = [&](Cell label, const Workload& workload, double measured_runs) {
    const RunSpread memory = spread_of_values(workload.peak_bytes);
    const RunSpread time = spread_of_values(workload.seconds);
    const Tally& tally = workload.tally;
    const auto unless_all = [&](Cell cell) { return &workload == &all ? Cell() : std::move(cell); };
    table.add({std::move(label),
               {has_one_user ? "" : printable(workload.name.user)},
               count_cell(workload.runs),
               failures_cell(workload),
               count_cell(measured_runs),
               unless_all(bytes_cell(workload.most_requested_bytes)),
               unless_all(bytes_cell(memory.median)),
               unless_all(bytes_cell(memory.highest)),
               unless_all(duration_cell(time.median)),
               unless_all(duration_cell(time.highest)),
               hours_cell(tally.unused_gib_hours),
               hours_cell(tally.unused_core_hours),
               hours_cell(tally.unused_gpu_hours)});
  };
  for (const auto& row : rows) {
    const Workload& workload = *row.workload;
    const auto measured_runs = static_cast<double>(workload.peak_bytes.size());
    add(row.label.empty() ? Cell{"(none)", Tone::quiet} : Cell{printable(row.label)}, workload,
        measured_runs);
    all.tally.add(workload.tally);
    all.runs += workload.runs;
    all.failed += workload.failed;
    measured += measured_runs;
  }
  if (rows.size() > 1) add({"All", Tone::heading}, all, measured);
  std::string text = table.render(style);
  if (measured < all.runs) {
    text += hint(fmt::format("The memory of {} was not seen, and is left out. 'jobperf submit' measures it.",
                             counted(all.runs - measured, "run")),
                 style);
  }
  return text +
         hint("'jobperf advise' with the same filters, or --since 7d, gives a request for each.", style);
}

}  // namespace jobperf::view
