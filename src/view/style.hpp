#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/figure.hpp"
#include "model/verdict.hpp"

namespace jobperf::view {

enum class Tone : std::uint8_t { plain, heading, quiet, good, caution, bad };

// How text may look where it is going. The default suits a file.
struct Style {
  bool colour = false;
  bool bars = false;
  bool unicode = false;
  size_t width = 100;

  std::string paint(std::string_view text, Tone tone) const;
};

// Printable text, and how to paint it.
struct Cell {
  std::string text;
  Tone tone = Tone::plain;
};

// An absent figure is a quiet dash.
Cell count_cell(const Figure& figure);
Cell cores_cell(const Figure& figure);
Cell bytes_cell(const Figure& figure);
Cell duration_cell(const Figure& figure);
Cell cpu_time_cell(const Figure& figure);
Cell percent_cell(const Figure& figure);
Cell energy_cell(const Figure& joules);
Cell state_cell(std::string_view state);
Tone tone_of(Level level);
// Empty off a terminal.
Cell bar_cell(const Figure& percent, Tone tone, const Style& style);

}  // namespace jobperf::view
