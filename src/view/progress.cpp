#include "view/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/weighted.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "view/node_tables.hpp"
#include "view/printable.hpp"

namespace jobperf::view {
namespace {

std::string against(const Cell& used, const Figure& requested, Cell (*cell)(const Figure&)) {
  return requested ? used.text + " of " + cell(requested).text : used.text;
}

std::string use_line(const Figure& cores, const Figure& memory, const NodeAllocation& requested) {
  return fmt::format("cores {}  memory {}", against(cores_cell(cores), requested.cores, count_cell),
                     against(bytes_cell(memory), requested.memory_bytes, bytes_cell));
}

// The average utilisation and the summed memory of the nodes' GPUs.
std::string gpu_use(const std::vector<NodeRow>& rows) {
  Weighted utilization;
  Figure memory;
  double count = 0;
  for (const auto& row : rows) {
    for (const auto& gpu : row.node->gpus.items) {
      utilization.add(gpu.latest.values[GpuMetric::utilization], 1);
      memory.add(gpu.latest.values[GpuMetric::memory]);
      ++count;
    }
  }
  if (count == 0) return "";
  return fmt::format("  {} {} %, {}", counted(count, "GPU"), count_cell(utilization.ratio(1)).text,
                     bytes_cell(memory).text);
}

}  // namespace

std::string progress_lines(const Report& report) {
  constexpr size_t most_lines = 8;
  const std::string time = format_local_time(report.time);
  const Job& job = report.job;
  if (!job.is_running() || !report.used.measured_since) {
    return fmt::format("{}  {}{}\n", time, printable(job.state),
                       job.reason.empty() ? "" : " (" + printable(job.reason) + ")");
  }

  const auto rows = node_rows(report);
  const auto answers = [](const NodeRow& row) { return row.node->status == NodeStatus::ok; };
  if (rows.size() > most_lines) {
    return fmt::format("{}  {} of {} nodes  {}\n", time, std::ranges::count_if(rows, answers), rows.size(),
                       use_line(report.used.cores_now, report.used.memory_bytes,
                                {"", job.requested.cores, job.requested.memory_bytes}) +
                           gpu_use(rows));
  }
  std::string lines;
  for (const auto& row : rows) {
    const NodeReport& node = *row.node;
    lines += fmt::format(
        "{}  {}  {}\n", time, row.label,
        answers(row)
            ? use_line(node.rates[Metric::cpu], node.values[Metric::memory], node.allocation) + gpu_use({row})
            : fmt::format("{}: {}", name_of(node.status), printable(node.reason)));
  }
  return lines;
}

}  // namespace jobperf::view
