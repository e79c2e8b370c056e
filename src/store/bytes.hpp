#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "store/error.hpp"

// The numbers and texts that stored records are made of. Numbers keep six decimals, as on the wire.
namespace jobperf::store {

inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
inline constexpr double millionths = 1e6;
// Above this, a double is too coarse to hold six decimals.
inline constexpr double largest_fractional = 9e9;

inline std::int64_t to_integer(double value) {
  constexpr double largest = 1e18;
  const double bounded = value < largest ? std::max(value, -largest) : largest;
  const auto whole = static_cast<std::int64_t>(bounded);  // quicker than calling llround for each number
  return whole + static_cast<std::int64_t>(2 * (bounded - static_cast<double>(whole)));
}

inline std::uint64_t zigzag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1U) ^ (value < 0 ? ~std::uint64_t{0} : 0);
}

inline std::int64_t unzigzag(std::uint64_t value) {
  return static_cast<std::int64_t>((value >> 1U) ^ (0 - (value & 1U)));
}

struct ByteWriter {
  std::string bytes;

  // Seven bits a byte, lowest first.
  void count(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    bytes += static_cast<char>(value);
  }
  void number(double value);  // NaN stays NaN
  void text(std::string_view value) {
    count(value.size());
    bytes += value;
  }
};

// Throws Damaged on a read beyond the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t count() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw Damaged("a number is cut short");
  }
  double number();
  std::string_view text();
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

// A zstd frame with a checksum.
std::string compress(std::string_view bytes);
std::string decompress(std::string_view frame);

}  // namespace jobperf::store
