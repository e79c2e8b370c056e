#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/metric.hpp"
#include "store/bytes.hpp"

namespace jobperf::store {

struct Column {
  std::string_view name;
  MetricKind kind = MetricKind::gauge;
  std::vector<double> values;
  // The last reading before this chunk, from which its first rate follows.
  double time_before = no_value;
  double value_before = no_value;
};

// Consecutive samples of one node or one GPU.
struct Chunk {
  double interval_seconds = 0;
  double time_before = no_value;
  std::vector<double> times;
  std::vector<Column> columns;

  // Whether samples are missing before that row.
  bool has_gap_before(size_t row) const;
  // An empty chunk that continues this one.
  Chunk successor() const;
};

// An empty chunk with a column for each metric of a node, or of a GPU.
Chunk new_chunk(bool is_gpu, double interval_seconds);

std::string encode_chunk(const Chunk& chunk);
// Fills in those columns that `chunk` has.
Chunk decode_chunk(std::string_view stored, Chunk chunk);

// The time from the sample before a row to that row's, with a gauge's reading or a counter's rate.
struct Stretch {
  size_t row = 0;
  double start_time = 0;
  double end_time = 0;
  double value = 0;
};

// A column's stretches, without the times in which samples are missing.
std::vector<Stretch> stretches_of(const Chunk& chunk, const Column& column);

// Reads the number of rows, with which a stored block starts.
size_t read_row_count(ByteReader& reader);

}  // namespace jobperf::store
