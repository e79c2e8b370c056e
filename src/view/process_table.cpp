#include "view/process_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/gpu_usage.hpp"
#include "analysis/runs.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

Cell rate_cell(const Figure& bytes) {
  return bytes.value_or(0) >= 1 ? Cell{format_bytes(std::round(*bytes)) + "/s"} : Cell{"-", Tone::quiet};
}

std::string node_processes(const NodeReport& node, const std::string& title, bool all_rows,
                           const Style& style) {
  std::vector<Process> processes = node.processes;
  std::ranges::stable_sort(processes, std::greater(), [](const Process& process) {
    return std::pair(process.cores.value_or(0), process.memory_bytes);
  });
  std::string footer;
  if (!all_rows && processes.size() > most_rows) {
    footer =
        hint(fmt::format("The busiest {} of {}; --all lists every one.", most_rows, processes.size()), style);
    processes.resize(most_rows);
  }
  if (!node.detail_time)
    footer += hint(
        "The busiest and largest, as of " + format_local_time(node.processes_time.value_or(0)) + ".", style);
  Table table({{"PID"},
               optional_column("Step"),
               {"State"},
               {"%CPU"},
               {"Memory"},
               {"Threads"},
               optional_column("CPUs"),
               optional_column("Read"),
               optional_column("Written"),
               optional_column("GPU Memory"),
               {"Command", Align::left}});
  for (const auto& process : processes) {
    table.add({count_cell(process.pid),
               {printable(process.step)},
               {printable(process.state)},
               count_cell(ratio(process.cores, 1, 100)),
               bytes_cell(process.memory_bytes),
               count_cell(process.threads),
               {printable(process.allowed_cpus)},
               rate_cell(process.read_rate),
               rate_cell(process.write_rate),
               bytes_cell(gpu_memory_of(process.pid, node)),
               {printable(process.command.empty() ? process.name : process.command)}});
  }
  if (!style.bars || all_rows) return section(title, table.render(style) + footer, style);
  // On a terminal, a long command must not spill over.
  std::string rows;
  const std::string plain = table.render({});
  for (const auto row : split(plain, '\n')) {
    const std::string shown =
        display_width(row) > style.width ? cut_to_width(row, style.width - 1) + "+" : std::string(row);
    rows += style.paint(shown, rows.empty() ? Tone::quiet : Tone::plain) + "\n";
  }
  return section(title, rows + footer, style);
}

}  // namespace

std::string processes_section(const Report& report, bool all_rows, const Style& style) {
  std::string text;
  for (const Report* run : runs_of(report)) {
    for (const auto& node : run->nodes) {
      if (node.processes.empty()) continue;
      const std::string part = run == &report ? "" : " (" + run->job.id + ")";
      text += node_processes(node, printable("Processes on " + node.allocation.name + part), all_rows, style);
    }
  }
  const char* why =
      report.job.is_running() ? "None could be read." : "Only a running or recorded job has any to show.";
  return text.empty() ? section("Processes", hint(why, style), style) : text;
}

}  // namespace jobperf::view
