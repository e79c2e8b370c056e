#include "view/style.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/verdict.hpp"
#include "model/gpu.hpp"
#include "model/units.hpp"
#include "view/printable.hpp"

namespace jobperf::view {
namespace {

template <class Format>
Cell figure_cell(const Figure& figure, const Format& format) {
  return figure ? Cell{format(*figure)} : Cell{"-", Tone::quiet};
}

}  // namespace

std::string Style::paint(std::string_view text, Tone tone) const {
  constexpr std::array codes{"0", "1", "2", "32", "33", "31"};
  if (!colour || tone == Tone::plain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<size_t>(tone)), text);
}

Cell count_cell(const Figure& figure) {
  return figure_cell(figure, [](double count) { return fmt::format("{:.0f}", count); });
}

Cell cores_cell(const Figure& figure) {
  return figure_cell(figure, [](double cores) { return fmt::format("{:.2f}", cores); });
}

Cell bytes_cell(const Figure& figure) {
  return figure_cell(figure, format_bytes);
}

Cell duration_cell(const Figure& figure) {
  return figure_cell(figure, format_duration);
}

Cell cpu_time_cell(const Figure& figure) {
  return figure_cell(figure, [](double seconds) {
    return seconds < 60 ? fmt::format("{:.2f} s", seconds) : format_duration(seconds);
  });
}

Cell percent_cell(const Figure& figure) {
  return figure_cell(figure, [](double percent) { return fmt::format("{:.2f} %", percent); });
}

Cell energy_cell(const Figure& joules) {
  return figure_cell(ratio(joules, joules_per_watt_hour),
                     [](double watt_hours) { return fmt::format("{:.2f} Wh", watt_hours); });
}

Tone tone_of(Level level) {
  constexpr std::array tones{Tone::plain, Tone::good, Tone::caution, Tone::bad, Tone::bad};
  return tones.at(static_cast<size_t>(level));
}

Cell state_cell(std::string_view state) {
  return {printable(state), tone_of(level_of_state(state))};
}

Cell bar_cell(const Figure& percent, Tone tone, const Style& style) {
  constexpr long length = 20;
  if (!style.bars || !percent) return {};
  const long filled = std::clamp(std::lround(*percent / 100 * length), *percent > 0 ? 1L : 0L, length);
  const std::array marks = style.unicode ? std::array{"█", "░"} : std::array{"#", "."};
  Cell bar{.tone = tone};
  for (long position = 0; position < length; ++position) bar.text += position < filled ? marks[0] : marks[1];
  return bar;
}

}  // namespace jobperf::view
