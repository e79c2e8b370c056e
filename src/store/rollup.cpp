#include "store/rollup.hpp"

#include "store/column.hpp"

namespace jobperf::store {
namespace {

// Values are rounded to what a plot can show, but a peak is never rounded down.
std::string encode_spreads(const std::vector<SpreadSum>& sums) {
  double largest = 0;
  for (const auto& sum : sums) largest = std::max(largest, sum.spread().value_or(Spread{}).high);
  const double steps = largest > 1e6 ? 1 : 1e4;
  std::vector<double> lows(sums.size(), no_value);
  std::vector<double> means = lows;
  std::vector<double> highs = lows;
  for (size_t row = 0; row < sums.size(); ++row) {
    const auto spread = sums[row].spread();
    if (!spread) continue;
    lows[row] = std::floor(spread->low * steps) / steps;
    means[row] = std::round(spread->mean * steps) / steps;
    highs[row] = std::ceil(spread->high * steps) / steps;
  }
  ByteWriter writer;
  for (const auto* values : {&lows, &means, &highs}) writer.text(encode_column(*values));
  return writer.bytes;
}

}  // namespace

std::string encode_rollups(const Chunk& chunk) {
  std::vector<double> starts;
  std::vector<double> ends;
  std::vector<size_t> rollup_of_row;
  for (size_t row = 0, taken = samples_per_rollup; row < chunk.times.size(); ++row, ++taken) {
    const bool gap = chunk.has_gap_before(row);
    if (gap || taken == samples_per_rollup) {
      const double before = row == 0 ? chunk.time_before : chunk.times[row - 1];
      starts.push_back(gap ? chunk.times[row] : before);
      ends.emplace_back();
      taken = 0;
    }
    ends.back() = chunk.times[row];
    rollup_of_row.push_back(ends.size() - 1);
  }

  ByteWriter writer;
  writer.count(starts.size());
  writer.text(encode_column(starts));
  writer.text(encode_column(ends));
  for (const Column& column : chunk.columns) {
    if (column.kind == MetricKind::high_water) continue;
    std::vector<SpreadSum> sums(starts.size());
    for (const auto& [row, start, end, value] : stretches_of(chunk, column)) {
      sums[rollup_of_row[row]].add({value, value, value}, end - start);
    }
    writer.text(column.name);
    writer.text(encode_spreads(sums));
  }
  return compress(writer.bytes);
}

void decode_rollups(std::string_view stored, const std::vector<Column>& metrics, const RollupVisitor& visit) {
  const std::string bytes = decompress(stored);
  ByteReader reader(bytes);
  const size_t rows = read_row_count(reader);
  const auto starts = decode_column(reader.text(), rows);
  const auto ends = decode_column(reader.text(), rows);
  while (!reader.rest().empty()) {
    const auto metric = std::ranges::find(metrics, reader.text(), &Column::name);
    ByteReader spreads(reader.text());
    if (metric == metrics.end()) continue;
    const auto lows = decode_column(spreads.text(), rows);
    const auto means = decode_column(spreads.text(), rows);
    const auto highs = decode_column(spreads.text(), rows);
    for (size_t row = 0; row < rows; ++row) {
      if (std::isnan(means[row])) continue;
      visit(static_cast<size_t>(metric - metrics.begin()), starts[row], ends[row],
            {lows[row], means[row], highs[row]});
    }
  }
}

}  // namespace jobperf::store
