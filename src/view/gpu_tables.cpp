#include "view/gpu_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/gpu_usage.hpp"
#include "model/text.hpp"
#include "view/printable.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

struct GpuRow {
  std::string node;
  const GpuReport* gpu;

  Figure operator[](GpuMetric metric) const { return gpu->latest.values[metric]; }
};

struct GpuRows {
  std::vector<GpuRow> shown;
  std::string hint;
};

template <class Busy>
GpuRows gpu_rows(const std::vector<NodeRow>& nodes, bool all_rows, const Busy& busy) {
  constexpr std::ptrdiff_t extremes = 4;
  GpuRows rows;
  for (const auto& node : nodes) {
    for (const auto& gpu : node.node->gpus.items) rows.shown.push_back({node.label, &gpu});
  }
  if (all_rows || rows.shown.size() <= most_rows) return rows;
  rows.hint =
      fmt::format("The least and the most busy of {} GPUs; --all lists every one.", rows.shown.size());
  std::ranges::stable_sort(rows.shown, {}, [&](const GpuRow& row) { return busy(row).value_or(-1); });
  rows.shown.erase(rows.shown.begin() + extremes, rows.shown.end() - extremes);
  return rows;
}

std::string render(const Table& table, const GpuRows& rows, const Style& style) {
  return rows.shown.empty() ? ""
                            : "\n" + table.render(style) + (rows.hint.empty() ? "" : hint(rows.hint, style));
}

// The start of the UUID, which nvidia-smi and CUDA_VISIBLE_DEVICES take too.
Cell label_cell(const GpuReport& gpu) {
  return {printable(gpu.label.empty() ? gpu.latest.uuid.substr(0, telling_uuid_length) : gpu.label)};
}

Cell model_cell(const GpuReport& gpu) {
  std::string_view model = gpu.latest.model;
  if (model.starts_with("NVIDIA ")) take_until(model, ' ');
  return {printable(model)};
}

Cell unit_cell(const Figure& figure, const char* unit, double scale = 1) {
  Cell cell = count_cell(ratio(figure, 1, scale));
  if (figure) cell.text += unit;
  return cell;
}

Cell memory_cell(const Figure& used, const Figure& total) {
  Cell cell = bytes_cell(used);
  if (used && total) cell.text += " of " + bytes_cell(total).text;
  return cell;
}

Cell card_cell(const GpuRow& row) {
  if (!row.gpu->latest.is_shared) return {};
  return {unit_cell(row[GpuMetric::card_utilization], " %").text + ", " +
          bytes_cell(row[GpuMetric::card_memory]).text};
}

// The one that holds most, and how many more there are.
Cell processes_cell(const std::vector<GpuProcess>& processes) {
  if (processes.empty()) return {};
  const auto& top = *std::ranges::max_element(
      processes, {}, [](const GpuProcess& process) { return process.memory_bytes.value_or(0); });
  return {fmt::format("{} {} ({}){}", top.pid, printable(top.name), bytes_cell(top.memory_bytes).text,
                      processes.size() > 1 ? fmt::format(" +{}", processes.size() - 1) : "")};
}

Column text_column(const char* title, bool optional = true) {
  return {.title = title, .align = Align::left, .optional = optional};
}

std::string details_table(const GpuRows& rows, const Style& style) {
  Table table({text_column("Node"), text_column("GPU"), optional_column("SM Clock"),
               optional_column("SMs", "Activity"), optional_column("Warps", "Activity"),
               optional_column("Tensor", "Activity"), optional_column("DRAM", "Activity"),
               text_column("Throttled"), text_column("Processes")});
  for (const auto& row : rows.shown) {
    const GpuSample& latest = row.gpu->latest;
    table.add({{row.node},
               label_cell(*row.gpu),
               unit_cell(row[GpuMetric::sm_clock], " MHz", 1e-6),
               unit_cell(row[GpuMetric::sm_activity], " %"),
               unit_cell(row[GpuMetric::sm_occupancy], " %"),
               unit_cell(row[GpuMetric::tensor_activity], " %"),
               unit_cell(row[GpuMetric::dram_activity], " %"),
               {printable(join(latest.throttle_reasons.items, ", ")), Tone::caution},
               processes_cell(latest.processes.items)});
  }
  return render(table, rows, style);
}

}  // namespace

std::string whole_job_gpu_table(const std::vector<NodeRow>& nodes, bool all_rows, const Style& style) {
  const auto rows = gpu_rows(
      nodes, all_rows, [](const GpuRow& row) { return row.gpu->totals.utilization_mean_percent.estimate; });
  Table table({text_column("Node"),
               text_column("GPU"),
               text_column("GPU Model"),
               {"Compute Usage"},
               {"Peak Memory"},
               optional_column("Energy")});
  for (const auto& row : rows.shown) {
    const GpuReport& gpu = *row.gpu;
    table.add({{row.node},
               label_cell(gpu),
               model_cell(gpu),
               {unit_cell(gpu.totals.utilization_mean_percent.estimate, " %").text, tone_of(gpu.tone)},
               memory_cell(gpu.totals.memory_peak_bytes.estimate, row[GpuMetric::memory_total]),
               energy_cell(row[GpuMetric::energy])});
  }
  return render(table, rows, style);
}

std::string current_gpu_tables(const std::vector<NodeRow>& nodes, bool all_rows, const Style& style) {
  const auto rows = gpu_rows(nodes, all_rows, [](const GpuRow& row) { return row[GpuMetric::utilization]; });
  Table table({text_column("Node"),
               text_column("GPU Model", false),
               {"Compute Usage"},
               {"Memory Usage"},
               optional_column("Whole Card"),
               optional_column("Power"),
               optional_column("Temp")});
  for (const auto& row : rows.shown) {
    table.add({{row.node},
               model_cell(*row.gpu),
               unit_cell(row[GpuMetric::utilization], " %"),
               memory_cell(row[GpuMetric::memory], row[GpuMetric::memory_total]),
               card_cell(row),
               unit_cell(row[GpuMetric::power], " W"),
               unit_cell(row[GpuMetric::temperature], style.unicode ? " °C" : " C")});
  }
  return render(table, {.shown = rows.shown}, style) + details_table(rows, style);
}

}  // namespace jobperf::view
