#include "store/column.hpp"

#include <numeric>

#include "store/bytes.hpp"

namespace jobperf::store {
namespace {

// Unsigned, so that nonsense wraps around instead of overflowing.
using Word = std::uint64_t;

// A column's flags.
constexpr unsigned in_millionths = 1;
constexpr unsigned second_differences = 2;

// The lengths of the runs of rows that have a value and that have none, in turn.
void write_runs(const std::vector<double>& values, ByteWriter& writer) {
  bool present = true;
  for (size_t row = 0; row < values.size(); present = !present) {
    const size_t start = row;
    while (row < values.size() && std::isnan(values[row]) != present) ++row;
    writer.count(row - start);
  }
}

bool needs_millionths(const std::vector<double>& values) {
  bool fractional = false;
  for (const double value : values) {
    if (std::abs(value) > largest_fractional) return false;
    fractional = fractional || value > std::floor(value);
  }
  return fractional;
}

// For a steadily rising counter, the differences between its steps are smaller than the steps themselves.
bool rises_steadily(const std::vector<std::int64_t>& steps) {
  double first = 0;
  double second = 0;
  for (size_t row = 1; row < steps.size(); ++row) {
    first += std::abs(static_cast<double>(steps[row]));
    second += std::abs(static_cast<double>(steps[row] - steps[row - 1]));
  }
  return second < first;
}

}  // namespace

std::string encode_column(const std::vector<double>& values) {
  ByteWriter writer;
  write_runs(values, writer);
  const bool scaled = needs_millionths(values);
  std::vector<std::int64_t> steps;
  steps.reserve(values.size());
  std::int64_t first = 0;
  std::int64_t unit = 0;  // a common divisor, such as the page size
  bool any = false;
  for (std::int64_t previous = 0; const double value : values) {
    if (std::isnan(value)) continue;
    const std::int64_t integer = to_integer(scaled ? value * millionths : value);
    if (any) {
      const std::int64_t step = steps.emplace_back(integer - previous);
      if (unit != 1 && (unit == 0 || step % unit != 0)) unit = std::gcd(unit, step);
    } else {
      first = integer;
    }
    any = true;
    previous = integer;
  }
  if (!any) return writer.bytes;

  const bool twice = rises_steadily(steps);
  writer.count((scaled ? in_millionths : 0U) | (twice ? second_differences : 0U));
  writer.count(zigzag(first));
  writer.count(static_cast<Word>(unit));
  if (unit == 0) return writer.bytes;
  for (std::int64_t last_step = 0; const std::int64_t step : steps) {
    const std::int64_t difference = twice ? step - last_step : step;
    writer.count(zigzag(unit == 1 ? difference : difference / unit));
    last_step = step;
  }
  return writer.bytes;
}

std::vector<double> decode_column(std::string_view bytes, size_t rows) {
  ByteReader reader(bytes);
  std::vector<double> values;
  values.reserve(rows);
  for (bool present = true; values.size() < rows; present = !present) {
    const Word run = reader.count();
    if (run > rows - values.size()) throw Damaged("a column is too long");
    values.resize(values.size() + run, present ? 0 : no_value);
  }
  if (reader.rest().empty()) return values;

  const Word flags = reader.count();
  const double scale = (flags & in_millionths) != 0 ? millionths : 1;
  auto integer = static_cast<Word>(unzigzag(reader.count()));
  const Word unit = reader.count();
  Word step = 0;
  for (bool any = false; double& value : values) {
    if (std::isnan(value)) continue;
    if (any && unit != 0) {
      step = ((flags & second_differences) != 0 ? step : 0) +
             (static_cast<Word>(unzigzag(reader.count())) * unit);
      integer += step;
    }
    any = true;
    value = static_cast<double>(static_cast<std::int64_t>(integer)) / scale;
  }
  return values;
}

}  // namespace jobperf::store
