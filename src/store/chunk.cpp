#include "store/chunk.hpp"

#include <algorithm>

#include "model/gpu.hpp"
#include "store/column.hpp"

namespace jobperf::store {

bool Chunk::has_gap_before(size_t row) const {
  const double elapsed = times[row] - (row == 0 ? time_before : times[row - 1]);
  return std::isnan(elapsed) || elapsed > (2.5 * interval_seconds) + 2;
}

Chunk Chunk::successor() const {
  Chunk next{.interval_seconds = interval_seconds, .time_before = times.empty() ? time_before : times.back()};
  for (const Column& column : columns) {
    Column& following = next.columns.emplace_back(
        Column{column.name, column.kind, {}, column.time_before, column.value_before});
    for (size_t row = 0; row < times.size(); ++row) {
      if (has_gap_before(row)) following.time_before = following.value_before = no_value;
      if (std::isnan(column.values[row])) continue;
      following.time_before = times[row];
      following.value_before = column.values[row];
    }
  }
  return next;
}

Chunk new_chunk(bool is_gpu, double interval_seconds) {
  Chunk chunk{.interval_seconds = interval_seconds};
  const auto add_columns = [&](const auto& table) {
    for (const auto& info : table) chunk.columns.push_back({info.name, info.kind});
  };
  is_gpu ? add_columns(gpu_metric_table) : add_columns(metric_table);
  return chunk;
}

std::string encode_chunk(const Chunk& chunk) {
  ByteWriter writer;
  writer.count(chunk.times.size());
  writer.number(chunk.time_before);
  writer.text(encode_column(chunk.times));
  for (const Column& column : chunk.columns) {
    writer.text(column.name);
    writer.number(column.time_before);
    writer.number(column.value_before);
    writer.text(encode_column(column.values));
  }
  return compress(writer.bytes);
}

size_t read_row_count(ByteReader& reader) {
  constexpr size_t most_rows = 65536;
  const std::uint64_t rows = reader.count();
  if (rows > most_rows) throw Damaged("a block has too many rows");
  return rows;
}

Chunk decode_chunk(std::string_view stored, Chunk chunk) {
  const std::string bytes = decompress(stored);
  ByteReader reader(bytes);
  const size_t rows = read_row_count(reader);
  chunk.time_before = reader.number();
  chunk.times = decode_column(reader.text(), rows);
  for (Column& column : chunk.columns) column.values.assign(rows, no_value);
  while (!reader.rest().empty()) {
    const auto column = std::ranges::find(chunk.columns, reader.text(), &Column::name);
    const double time_before = reader.number();
    const double value_before = reader.number();
    const std::string_view values = reader.text();
    if (column == chunk.columns.end()) continue;
    *column = {column->name, column->kind, decode_column(values, rows), time_before, value_before};
  }
  return chunk;
}

std::vector<Stretch> stretches_of(const Chunk& chunk, const Column& column) {
  // Counters rise in steps, so a rate over a very short time would be a false spike.
  const double shortest_rate_seconds = std::min(chunk.interval_seconds / 2, 0.2);
  std::vector<Stretch> stretches;
  stretches.reserve(chunk.times.size());
  double time = column.time_before;
  double value = column.value_before;
  for (size_t row = 0; row < chunk.times.size(); ++row) {
    if (chunk.has_gap_before(row)) time = no_value;
    const double now = chunk.times[row];
    const double reading = column.values[row];
    if (std::isnan(reading)) continue;
    if (column.kind != MetricKind::counter) {
      stretches.push_back({row, time < now ? time : now, now, reading});
    } else if (!std::isnan(time)) {
      if (now - time <= shortest_rate_seconds) continue;
      stretches.push_back({row, time, now, (reading - value) / (now - time)});
    }
    time = now;
    value = reading;
  }
  return stretches;
}

}  // namespace jobperf::store
