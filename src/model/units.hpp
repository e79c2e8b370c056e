#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Quantities are doubles in base units: bytes, seconds, and seconds since 1970 for times.
namespace jobperf {

constexpr double kib = 1024;
constexpr double mib = kib * 1024;
constexpr double gib = mib * 1024;

// "1.5G" or "338256K", in binary units. A bare number counts in `bare_unit`.
std::optional<double> parse_size(std::string_view text, double bare_unit = 1);

// "500ms", "10s", "1m30s", "2h", "30d". A bare number is seconds.
std::optional<double> parse_interval(std::string_view text);

// "100:00:00", "01:30.5" or bare seconds.
std::optional<double> parse_clock(std::string_view text);

// Whether two figures for a memory peak differ by enough to matter.
inline bool are_far_apart(double lower_bytes, double upper_bytes) {
  return upper_bytes > (lower_bytes * 1.1) + (32 * mib);
}

// Empty if it has a fraction, or is too large to be told from its neighbours.
std::optional<std::int64_t> exact_integer(double value);

std::string format_bytes(double bytes);       // 1.50 GiB
std::string format_duration(double seconds);  // 1-02:03:04
std::string format_rfc3339(double time);      // 2026-03-01T08:00:00.250Z
std::string format_local_time(double time);   // 2026-03-01 09:00:00

}  // namespace jobperf
