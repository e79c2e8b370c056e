#include "view/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "model/units.hpp"
#include "view/json.hpp"
#include "view/printable.hpp"

namespace jobperf::view {
namespace {

struct ExportRow {
  const Job& job;
  const std::string& node;
  const Sample& sample;
  std::optional<double> cores;
};

// `append` adds one row to the text.
template <class Append>
void write_rows(const std::vector<const Recording*>& recordings, std::string text, const Append& append,
                const Write& write) {
  constexpr size_t piece_bytes = 65536;
  for (const Recording* recording : recordings) {
    std::map<std::string, Series> cpu_by_node;
    recording->history->replay([&](const std::string& node, const Sample& sample) {
      Series& cpu = cpu_by_node[node];
      if (const auto seconds = sample.values[Metric::cpu])
        cpu.add(MetricKind::counter, sample.time, *seconds, false);
      append({recording->job, node, sample, sample.values[Metric::cpu] ? cpu.rate() : std::nullopt}, text);
      if (text.size() < piece_bytes) return;
      write(text);
      text.clear();
    });
  }
  write(text);
}

template <class Value>
void append_number(const Value& value, std::string_view if_absent, std::string& text) {
  if (!value) {
    text += if_absent;
  } else if (*value == std::floor(*value)) {
    text += fmt::format_int(std::llround(*value)).c_str();
  } else {
    fmt::format_to(std::back_inserter(text), "{}", std::round(*value * 1e6) / 1e6);
  }
}

template <class Table, class Values>
void append_cells(const Table& table, const Values& values, std::string& text) {
  for (const auto& info : table) append_number(values[info.metric], "", text += ',');
}

template <class Table, class Values>
void append_members(const Table& table, const Values& values, std::string& text) {
  for (const auto& info : table)
    append_number(values[info.metric], "null", text.append(",\"").append(info.name).append("\":"));
}

size_t most_gpus(const std::vector<const Recording*>& recordings) {
  size_t most = 0;
  for (const Recording* recording : recordings) {
    for (const auto& [name, node] : recording->timeline.nodes()) most = std::max(most, node.gpus.size());
  }
  return most;
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  if (cell.find_first_of("=+-@") == cell.find_first_not_of(' ') && !cell.empty()) cell.insert(0, "'");
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char character : cell) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + "\"";
}

void export_csv(const std::vector<const Recording*>& recordings, const Write& write) {
  const size_t gpus = most_gpus(recordings);
  std::string header = "job_id,attempt,node,time,cores";
  for (const auto& info : metric_table) header += fmt::format(",{}", info.name);
  for (size_t gpu = 0; gpu < gpus; ++gpu) {
    header += fmt::format(",gpu{}_uuid", gpu);
    for (const auto& info : gpu_metric_table) header += fmt::format(",gpu{}_{}", gpu, info.name);
  }
  const GpuSample no_gpu;
  const auto append = [&](const ExportRow& row, std::string& text) {
    text += fmt::format("{},{},{},{},", csv_text(row.job.id), row.job.attempt, csv_text(row.node),
                        format_rfc3339(row.sample.time));
    append_number(row.cores, "", text);
    append_cells(metric_table, row.sample.values, text);
    for (size_t index = 0; index < gpus; ++index) {
      const GpuSample& gpu = index < row.sample.gpus.size() ? row.sample.gpus[index] : no_gpu;
      append_cells(gpu_metric_table, gpu.values, text.append(",").append(csv_text(gpu.uuid)));
    }
    text += '\n';
  };
  write_rows(recordings, header + "\n", append, write);
}

void export_json(const Report& report, const std::vector<const Recording*>& recordings, const Write& write) {
  std::string start = json_report(report, JsonLayout::one_line);
  start.replace(start.rfind('}'), std::string::npos, ",\"samples\":[");
  const char* separator = "\n";
  const auto append = [&](const ExportRow& row, std::string& text) {
    text += fmt::format(R"({}{{"job_id":{},"attempt":{},"node":{},"time":"{}","cores":)",
                        std::exchange(separator, ",\n"), json_text(row.job.id), row.job.attempt,
                        json_text(row.node), format_rfc3339(row.sample.time));
    append_number(row.cores, "null", text);
    append_members(metric_table, row.sample.values, text);
    text += ",\"gpus\":[";
    for (const auto& gpu : row.sample.gpus) {
      text += fmt::format(R"({}{{"uuid":{})", &gpu == row.sample.gpus.data() ? "" : ",", json_text(gpu.uuid));
      append_members(gpu_metric_table, gpu.values, text);
      text += '}';
    }
    text += "]}";
  };
  write_rows(recordings, start, append, write);
  write("\n]}\n");
}

}  // namespace jobperf::view
