#include "model/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <ctime>
#include <utility>

#include "model/text.hpp"

namespace jobperf {
namespace {

std::string format_calendar(const std::tm& calendar, char separator) {
  return fmt::format("{:04}-{:02}-{:02}{}{:02}:{:02}:{:02}", calendar.tm_year + 1900, calendar.tm_mon + 1,
                     calendar.tm_mday, separator, calendar.tm_hour, calendar.tm_min, calendar.tm_sec);
}

// Nonsense is cut to what an integer holds.
long long rounded(double value) {
  constexpr double largest = 1e18;
  return std::llround(std::clamp(value, -largest, largest));
}

}  // namespace

std::optional<double> parse_size(std::string_view text, double bare_unit) {
  if (text.empty()) return std::nullopt;
  double unit = bare_unit;
  const auto suffix = static_cast<char>(std::toupper(static_cast<unsigned char>(text.back())));
  if (const size_t power = std::string_view("KMGTP").find(suffix); power != std::string_view::npos) {
    unit = std::pow(kib, static_cast<double>(power + 1));
    text.remove_suffix(1);
  }
  const auto number = parse_number(text);
  return number ? std::optional(*number * unit) : std::nullopt;
}

std::optional<double> parse_interval(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{
      {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}}};
  constexpr std::string_view numerals = "0123456789.";
  if (text.find_first_not_of(numerals) == std::string_view::npos) return parse_number(text);
  double seconds = 0;
  while (!text.empty()) {
    const size_t unit_start = text.find_first_not_of(numerals);
    if (unit_start == std::string_view::npos) return std::nullopt;
    const size_t unit_end = std::min(text.find_first_of(numerals, unit_start), text.size());
    const auto name = text.substr(unit_start, unit_end - unit_start);
    const auto* unit = std::ranges::find_if(units, [&](const auto& known) { return known.first == name; });
    const auto number = parse_number(text.substr(0, unit_start));
    if (!number || unit == units.end()) return std::nullopt;
    seconds += *number * unit->second;
    text.remove_prefix(unit_end);
  }
  return seconds;
}

std::optional<double> parse_clock(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.empty() || parts.size() > 3) return std::nullopt;
  double seconds = 0;
  for (const auto part : parts) {
    const auto number = parse_number(part);
    if (!number) return std::nullopt;
    seconds = (seconds * 60) + *number;
  }
  return seconds;
}

std::optional<std::int64_t> exact_integer(double value) {
  constexpr double largest = 9e15;
  return value == std::floor(value) && std::abs(value) < largest ? std::optional(std::llround(value))
                                                                 : std::nullopt;
}

std::string format_bytes(double bytes) {
  constexpr std::array names{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  size_t unit = 0;
  for (; bytes >= kib && unit + 1 < names.size(); ++unit) bytes /= kib;
  int decimals = bytes < 100 ? 2 : 1;
  if (bytes == std::floor(bytes) || unit == 0) decimals = 0;
  return fmt::format("{:.{}f} {}", bytes, decimals, names.at(unit));
}

std::string format_duration(double seconds) {
  const auto whole = rounded(seconds);
  const auto clock = fmt::format("{:02}:{:02}:{:02}", whole / 3600 % 24, whole / 60 % 60, whole % 60);
  return whole < 86400 ? clock : fmt::format("{}-{}", whole / 86400, clock);
}

std::string format_rfc3339(double time) {
  const auto milliseconds = rounded(time * 1000);
  const std::time_t seconds = milliseconds / 1000;
  std::tm calendar{};
  (void)gmtime_r(&seconds, &calendar);
  const auto fraction = milliseconds % 1000 == 0 ? "" : fmt::format(".{:03}", milliseconds % 1000);
  return format_calendar(calendar, 'T') + fraction + "Z";
}

std::string format_local_time(double time) {
  const std::time_t seconds = rounded(std::trunc(time));
  std::tm calendar{};
  (void)localtime_r(&seconds, &calendar);
  return format_calendar(calendar, ' ');
}

}  // namespace jobperf
