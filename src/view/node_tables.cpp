#include "view/node_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "model/units.hpp"
#include "view/gpu_tables.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

struct NodeColumn {
  Column column;
  std::function<Figure(const NodeReport&)> figure;
  Cell (*cell)(const Figure&);
  bool picks_outliers = false;
};

auto value_of(Metric metric) {
  return [metric](const NodeReport& node) { return node.values[metric]; };
}

auto rate_of(Metric metric, double scale = 1) {
  return [=](const NodeReport& node) { return ratio(node.rates[metric], 1, scale); };
}

// For columns that only deserve their room when something has happened.
template <class Read>
auto if_above(double threshold, Read read) {
  return [=](const NodeReport& node) { return read(node).value_or(0) > threshold ? read(node) : Figure(); };
}

std::vector<NodeColumn> request_and_use(std::function<Figure(const NodeReport&)> cores, Metric memory,
                                        const char* memory_group) {
  return {{optional_column("Requested", "Cores"),
           [](const NodeReport& node) { return node.allocation.cores; }, count_cell},
          {{.title = "Used", .group = "Cores"}, std::move(cores), cores_cell, true},
          {optional_column("Requested", memory_group),
           [](const NodeReport& node) { return node.allocation.memory_bytes; }, bytes_cell},
          {{.title = "Used", .group = memory_group}, value_of(memory), bytes_cell, true}};
}

std::vector<NodeColumn> whole_job_columns() {
  auto columns = request_and_use(&NodeReport::cores_mean, Metric::memory_peak, "Peak Memory");
  columns.insert(columns.end(),
                 {{optional_column("Read", "I/O"), value_of(Metric::read), bytes_cell},
                  {optional_column("Written", "I/O"), value_of(Metric::written), bytes_cell},
                  {optional_column("OOM Kills"), if_above(0, value_of(Metric::oom_kills)), count_cell}});
  return columns;
}

std::vector<NodeColumn> current_columns() {
  constexpr double notable_percent = 5;
  const auto waiting = [&](Metric metric) { return if_above(notable_percent, rate_of(metric, 100)); };
  auto columns = request_and_use(rate_of(Metric::cpu), Metric::memory, "Memory");
  columns.insert(
      columns.end(),
      {{optional_column("Cache", "Memory"), value_of(Metric::cache), bytes_cell},
       {optional_column("Kernel", "Memory"), if_above(32 * mib, value_of(Metric::kernel_memory)), bytes_cell},
       {optional_column("Swap", "Memory"), if_above(0, value_of(Metric::swap)), bytes_cell},
       {optional_column("Threads"), value_of(Metric::threads), count_cell},
       {optional_column("Read/s"), if_above(1024, rate_of(Metric::read)), bytes_cell},
       {optional_column("Written/s"), if_above(1024, rate_of(Metric::written)), bytes_cell},
       {optional_column("CPU Wait"), waiting(Metric::cpu_pressure), percent_cell},
       {optional_column("Mem Wait"), waiting(Metric::memory_pressure), percent_cell},
       {optional_column("I/O Wait"), waiting(Metric::io_pressure), percent_cell}});
  return columns;
}

// The rows that have a figure in the column, lowest first.
std::vector<std::pair<double, size_t>> ranked(const std::vector<NodeRow>& rows, const NodeColumn& column) {
  std::vector<std::pair<double, size_t>> order;
  for (size_t index = 0; index < rows.size(); ++index) {
    if (const Figure figure = column.figure(*rows[index].node)) order.emplace_back(*figure, index);
  }
  std::ranges::sort(order);
  return order;
}

// Adds the spread of every column, and returns the rows that stand out.
std::set<size_t> summarise(const std::vector<NodeRow>& rows, const std::vector<NodeColumn>& columns,
                           Table& table) {
  constexpr size_t most_troubled = 4;
  std::set<size_t> outliers;
  for (size_t index = 0; index < rows.size() && outliers.size() < most_troubled; ++index) {
    if (rows[index].node->status != NodeStatus::ok) outliers.insert(index);
  }
  std::vector<std::vector<Cell>> spread{
      {{"lowest", Tone::quiet}}, {{"median", Tone::quiet}}, {{"highest", Tone::quiet}}};
  for (const auto& column : columns) {
    const auto order = ranked(rows, column);
    for (size_t half = 0; half < spread.size(); ++half) {
      spread[half].push_back(
          column.cell(order.empty() ? Figure() : order[(order.size() - 1) * half / 2].first));
    }
    if (column.picks_outliers && !order.empty()) outliers.insert({order.front().second, order.back().second});
  }
  for (auto& row : spread) table.add(std::move(row));
  return outliers;
}

std::string node_table(const std::vector<NodeRow>& rows, const std::vector<NodeColumn>& columns,
                       bool all_rows, const Style& style) {
  std::vector<Column> titles{{"Node", Align::left}};
  titles.reserve(columns.size() + 2);
  for (const auto& column : columns) titles.push_back(column.column);
  titles.push_back({.title = "Status", .align = Align::left, .optional = true});
  Table table(titles);

  const bool summarised = !all_rows && rows.size() > most_rows;
  const auto outliers = summarised ? summarise(rows, columns, table) : std::set<size_t>();
  for (size_t index = 0; index < rows.size(); ++index) {
    if (summarised && !outliers.contains(index)) continue;
    const NodeReport& node = *rows[index].node;
    std::vector<Cell> cells;
    cells.reserve(titles.size());
    cells.push_back({rows[index].label});
    for (const auto& column : columns) cells.push_back(column.cell(column.figure(node)));
    if (node.status != NodeStatus::ok) {
      cells.push_back(
          {std::string(name_of(node.status)), node.status == NodeStatus::released ? Tone::quiet : Tone::bad});
    } else if (const double seen = std::min(node.cpu_coverage, node.memory_coverage);
               seen < 1 && node.values[Metric::cpu]) {
      cells.push_back({seen_for(seen), Tone::quiet});
    }
    table.add(std::move(cells));
  }
  const auto remark =
      fmt::format("The spread of {} nodes, and those that stand out; --all lists every one.", rows.size());
  return table.render(style) + (summarised ? hint(remark, style) : "");
}

}  // namespace

std::vector<NodeRow> node_rows(const Report& report) {
  std::vector<NodeRow> rows;
  rows.reserve(report.nodes.size());
  for (const auto& node : report.nodes) rows.push_back({printable(node.allocation.name), &node});
  for (const auto& part : report.parts) {
    if (report.kind == JobKind::array && !(part.job.is_running() && part.used.measured_since)) continue;
    for (const auto& node : part.nodes)
      rows.push_back({printable(node.allocation.name + " (" + part.job.id + ")"), &node});
  }
  return rows;
}

std::string node_sections(const Report& report, bool all_rows, const Style& style) {
  const auto rows = node_rows(report);
  if (rows.empty()) return "";
  std::string text = section(
      "Average Per Node Stats Over Whole Job",
      node_table(rows, whole_job_columns(), all_rows, style) + whole_job_gpu_table(rows, all_rows, style),
      style);
  if (report.job.is_running() && report.used.measured_since) {
    text += section(
        "Current Per Node Stats",
        node_table(rows, current_columns(), all_rows, style) + current_gpu_tables(rows, all_rows, style),
        style);
  }
  return text;
}

std::string seen_for(double coverage) {
  // Rounded down, so that a part never reads as 100 %.
  const double percent = std::floor(coverage * 100);
  return percent < 1 ? "seen for under 1 %" : fmt::format("seen for {:.0f} %", percent);
}

}  // namespace jobperf::view
