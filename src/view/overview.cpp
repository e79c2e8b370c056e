#include "view/overview.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/text.hpp"
#include "model/units.hpp"
#include "view/table.hpp"

namespace jobperf::view {
namespace {

struct RowLook {
  const char* label;
  double least_top;  // so that a trickle is not drawn as a flood
  Cell (*cell)(const Figure&);
  const char* unit = "";
};

// In the order of OverviewKind.
constexpr auto row_looks = std::to_array<RowLook>({{"CPU Cores", 1, cores_cell},
                                                   {"Memory", mib, bytes_cell},
                                                   {"I/O", mib, bytes_cell, "/s"},
                                                   {"GPU Usage", 100, count_cell, " %"},
                                                   {"GPU Memory", mib, bytes_cell}});

}  // namespace

std::string sparkline(const std::vector<std::optional<double>>& values, double top, const Style& style) {
  constexpr std::array blocks{"▁", "▂", "▃", "▄",
                              "▅", "▆", "▇"};  // a full block would merge with the row above
  constexpr std::array letters{"_", ".", ":", "-", "=", "*", "#"};
  const auto& levels = style.unicode ? blocks : letters;
  std::string line;
  for (const auto& value : values) {
    line += value ? levels.at(static_cast<size_t>(std::lround(std::clamp(*value / top, 0.0, 1.0) * 6))) : " ";
  }
  return line;
}

size_t overview_points(const Style& style) {
  constexpr size_t label_columns = 34;
  return std::clamp<size_t>(style.width, label_columns + 20, label_columns + 60) - label_columns;
}

std::string overview_section(const Report& report, const Style& style) {
  if (report.overview.empty()) return "";
  Table table({{.align = Align::left}, {.align = Align::left}, {.align = Align::left}});
  std::string on_the_peak;
  for (const auto& [kind, values] : report.overview) {
    const RowLook& look = row_looks.at(static_cast<size_t>(kind));
    const double highest = std::ranges::max(values).value_or(0);
    const std::string amount = look.cell(std::round(highest * 100) / 100).text + look.unit;
    const Figure& peak = report.used.memory_peak().estimate;
    const bool lacks_the_peak = kind == OverviewKind::memory && peak.value_or(0) > (highest * 1.1) + mib;
    if (lacks_the_peak) {
      on_the_peak =
          hint(fmt::format(
                   "The peak of {} is not drawn: it lay between samples, or in mapped files or the kernel.",
                   format_bytes(*peak)),
               style);
    }
    table.add({{look.label},
               {sparkline(values, std::max(highest, look.least_top), style)},
               {(lacks_the_peak ? "sampled " : "up to ") + amount, Tone::quiet}});
  }

  const RecordingFacts& facts = *report.recording;
  const double start = report.job.start_time.value_or(facts.first_time);
  const std::string from = format_duration(std::max(0.0, facts.first_time - start));
  const std::string to = format_duration(std::max(0.0, facts.last_time - start));
  const size_t points = report.overview.front().values.size();
  table.add({{}, {fmt::format("{}{:>{}}", from, to, points - std::min(points, from.size())), Tone::quiet}});
  const auto remark = fmt::format("{} {}, the last at {}.", counted(facts.samples, "sample"),
                                  facts.is_the_sites ? "from the site's history" : "recorded",
                                  format_local_time(facts.last_time));
  return section("Timeline", table.render(style) + hint(remark, style) + on_the_peak, style);
}

}  // namespace jobperf::view
