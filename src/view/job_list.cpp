#include "view/job_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "model/text.hpp"
#include "model/units.hpp"
#include "view/export.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

Cell efficiency_cell(const Weighted& sum, Level level) {
  const Figure percent = sum.ratio(100);
  return percent ? Cell{fmt::format("{:.0f} %", *percent), tone_of(level)} : Cell{"-", Tone::quiet};
}

// What was measured only in part, as in "40 % of CPU, not GPU".
Cell measured_cell(const Tally& tally) {
  std::vector<std::string> parts;
  for (const auto& [name, sum] : {std::pair("CPU", &tally.cpu_coverage),
                                  {"memory", &tally.memory_coverage},
                                  {"GPU", &tally.gpu_coverage}}) {
    if (const double percent = sum->ratio(100).value_or(100); percent < 99.5)
      parts.push_back(percent > 0 ? fmt::format("{:.0f} % of {}", std::floor(percent), name)
                                  : std::string("not ") + name);
  }
  const bool has_none = !tally.cpu.ratio(1) && !tally.memory.ratio(1) && !tally.gpu.ratio(1);
  if (tally.editable_jobs > 0) parts.emplace_back("owner's files");
  return {has_none && tally.editable_jobs == 0 && !parts.empty() ? "nothing" : join(parts, ", "),
          Tone::quiet};
}

std::vector<Cell> tally_cells(const Tally& tally, const Tones& tones = {}) {
  return {efficiency_cell(tally.time, tones.walltime),
          efficiency_cell(tally.cpu, tones.cpu),
          efficiency_cell(tally.memory, tones.memory),
          efficiency_cell(tally.gpu, tones.gpu),
          hours_cell(tally.unused_core_hours),
          hours_cell(tally.unused_gpu_hours),
          measured_cell(tally)};
}

std::vector<Column> tally_columns() {
  const char* used = "Of Request";
  return {{.title = "Time", .group = used},
          {.title = "CPU", .group = used},
          {.title = "Memory", .group = used},
          optional_column("GPU", used),
          {.title = "Core-h", .group = "Unused"},
          optional_column("GPU-h", "Unused"),
          {.title = "Measured", .align = Align::left, .optional = true}};
}

// Unused hours count only what was measured, so the reader must know how much was not.
std::string unmeasured_hours(const Tally& total, const Style& style) {
  std::vector<std::string> amounts;
  const auto add = [&](const Figure& hours, const Weighted& coverage, const char* unit) {
    if (const double share = coverage.ratio(1).value_or(1); share < 0.995)
      amounts.push_back(fmt::format("{:.0f} % of the {} {}", share * 100, hours_cell(hours).text, unit));
  };
  add(total.core_hours, total.cpu_coverage, "core-hours");
  add(total.gpu_hours, total.gpu_coverage, "GPU-hours");
  if (amounts.empty()) return "";
  return hint("Use was measured for " + join(amounts, " and ") + "; the rest is not counted as unused.",
              style);
}

std::string caveat_on_owners_files(const Tally& total, const Style& style) {
  if (total.editable_jobs == 0) return "";
  return hint("Owners can change or delete their files; 'jobperfd usage' rests on the site's database.",
              style);
}

template <class Item>
std::vector<Item> chained(std::vector<Item> first, const std::vector<Item>& second,
                          const std::vector<Item>& third) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

Cell if_any(const Figure& figure, Cell (*cell)(const Figure&)) {
  return figure.value_or(0) > 0 ? cell(figure) : Cell{"-", Tone::quiet};
}

std::string jobs_table(const std::vector<Listed>& rows, const Tally& total, const Style& style) {
  const bool has_several_users =
      !std::ranges::all_of(rows, [&](const Listed& row) { return row.user == rows.front().user; });
  Table table(chained<Column>({{"Job ID", Align::left},
                               {.title = "User", .align = Align::left, .optional = true},
                               {"State", Align::left},
                               {"Walltime"},
                               {"Cores"},
                               {"Memory"},
                               optional_column("GPUs")},
                              tally_columns(), {{"Name", Align::left}}));
  for (const auto& row : rows) {
    table.add(chained<Cell>({{printable(row.label)},
                             {has_several_users ? printable(row.user) : ""},
                             state_cell(row.state),
                             duration_cell(row.tally.walltime_seconds),
                             count_cell(row.requested.cores),
                             bytes_cell(row.requested.memory_bytes),
                             if_any(row.requested.gpus, count_cell)},
                            tally_cells(row.tally, row.tones), {{printable(row.name)}}));
  }
  if (rows.size() > 1)
    table.add(chained<Cell>({{"All", Tone::heading}, {}, {counted(total.jobs, "job")}, {}, {}, {}, {}},
                            tally_cells(total), {}));
  return table.render(style);
}

std::string groups_table(const std::vector<Listed>& rows, std::string title, const Tally& total,
                         const Style& style) {
  title.front() = static_cast<char>(std::toupper(title.front()));
  Table table(chained<Column>({{title, Align::left},
                               {"Jobs"},
                               {.title = "Core-h", .group = "Held"},
                               optional_column("GPU-h", "Held")},
                              tally_columns(), {}));
  const auto add = [&](Cell label, const Tally& tally) {
    table.add(chained<Cell>({std::move(label), count_cell(tally.jobs), hours_cell(tally.core_hours),
                             if_any(tally.gpu_hours, hours_cell)},
                            tally_cells(tally), {}));
  };
  for (const auto& row : rows)
    add(row.label.empty() ? Cell{"(none)", Tone::quiet} : Cell{printable(row.label)}, row.tally);
  if (rows.size() > 1) add({"All", Tone::heading}, total);
  return table.render(style);
}

}  // namespace

Cell hours_cell(const Figure& hours) {
  if (!hours) return {"-", Tone::quiet};
  const double size = std::abs(*hours);
  const bool would_read_zero = size >= 0.0005 && size < 0.05;
  return {would_read_zero ? fmt::format("{:.3f}", *hours)
                          : fmt::format("{:.{}f}", *hours, size < 100 ? 1 : 0)};
}

std::string csv_number(const Figure& figure) {
  if (!figure) return ",";
  // As an integer it is written several times faster.
  if (const auto whole = exact_integer(*figure)) return "," + std::to_string(*whole);
  return *figure == std::floor(*figure) ? fmt::format(",{:.0f}", *figure) : fmt::format(",{:.4f}", *figure);
}

std::array<std::pair<const char*, Figure>, 15> named_figures(const Tally& tally) {
  return {{{"jobs", tally.jobs},
           {"walltime_seconds", tally.walltime_seconds},
           {"core_hours", tally.core_hours},
           {"gpu_hours", tally.gpu_hours},
           {"walltime_percent", tally.time.ratio(100)},
           {"cpu_percent", tally.cpu.ratio(100)},
           {"memory_percent", tally.memory.ratio(100)},
           {"gpu_percent", tally.gpu.ratio(100)},
           {"unused_core_hours", tally.unused_core_hours},
           {"unused_gpu_hours", tally.unused_gpu_hours},
           {"unused_gib_hours", tally.unused_gib_hours},
           {"cpu_coverage_percent", tally.cpu_coverage.ratio(100)},
           {"memory_coverage_percent", tally.memory_coverage.ratio(100)},
           {"gpu_coverage_percent", tally.gpu_coverage.ratio(100)},
           {"editable_jobs", tally.editable_jobs}}};
}

std::string text_list(const std::vector<Listed>& rows, const std::string& group_by, const Style& style) {
  if (rows.empty()) return no_job_matches;
  Tally total;
  for (const auto& row : rows) total.add(row.tally);
  return (group_by.empty() ? jobs_table(rows, total, style) : groups_table(rows, group_by, total, style)) +
         unmeasured_hours(total, style) + caveat_on_owners_files(total, style);
}

std::string csv_list(const std::vector<Listed>& rows, const std::string& group_by) {
  std::string text = group_by;
  if (group_by.empty()) {
    text =
        "job_id,name,user,account,partition,state,start_time,nodes,cores,memory_bytes,gpus,walltime_limit_"
        "seconds,"
        "memory_peak_bytes";
  }
  for (const auto& [name, figure] : named_figures({})) text.append(",").append(name);
  for (const auto& row : rows) {
    text += "\n" + csv_text(row.label);
    if (group_by.empty()) {
      for (const auto* cell : {&row.name, &row.user, &row.account, &row.partition, &row.state})
        text += "," + csv_text(*cell);
      text += "," + (row.start_time ? format_rfc3339(*row.start_time) : "");
      const Resources& asked = row.requested;
      for (const auto* figure : {&asked.nodes, &asked.cores, &asked.memory_bytes, &asked.gpus,
                                 &asked.walltime_seconds, &row.memory_peak_bytes})
        text += csv_number(*figure);
    }
    for (const auto& [name, figure] : named_figures(row.tally)) text += csv_number(figure);
  }
  return text + "\n";
}

}  // namespace jobperf::view
