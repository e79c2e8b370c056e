#include "tui/widgets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/units.hpp"

namespace jobperf::tui {
namespace {

// How many of a row's levels a share fills. Zero fills one, so that it does not look like a gap.
size_t level(float share, size_t row, size_t rows, size_t levels) {
  if (std::isnan(share)) return 0;
  const auto all =
      static_cast<size_t>(std::lround(std::clamp(share, 0.0F, 1.0F) * static_cast<float>(rows * levels)));
  return std::min(spare(std::max<size_t>(all, 1), row * levels), levels);
}

// A Braille character whose two columns are filled that high, of four.
std::string dots(size_t left, size_t right) {
  constexpr std::array<unsigned, 5> left_dots{0, 0x40, 0x44, 0x46, 0x47};
  constexpr std::array<unsigned, 5> right_dots{0, 0x80, 0xa0, 0xb0, 0xb8};
  const unsigned bits = left_dots.at(left) | right_dots.at(right);
  if (bits == 0) return " ";
  return {'\xe2', static_cast<char>(0xa0U | (bits >> 6U)), static_cast<char>(0x80U | (bits & 0x3fU))};
}

}  // namespace

Line meter(const Canvas& canvas, const Figure& share, size_t width, Ink ink) {
  const double fullness = std::clamp(share.value_or(0), 0.0, 1.0);
  const auto filled = static_cast<size_t>(std::ceil((fullness * static_cast<double>(width)) - 0.3));
  return Line(repeated(canvas.glyph("■", "#"), filled), ink)
      .add(repeated(canvas.glyph(canvas.colour ? "■" : "·", "."), spare(width, filled)), Ink::frame);
}

Line bars(const Canvas& canvas, std::span<const float> shares, size_t width, Ink ink) {
  constexpr std::array blocks{" ", "▁", "▂", "▃",
                              "▄", "▅", "▆"};  // a full one would merge with the row above
  if (!canvas.unicode) return graph(canvas, shares, width, 1, ink).front();
  shares = shares.last(std::min(shares.size(), width));
  std::string text(width - shares.size(), ' ');
  for (const float share : shares) text += blocks.at(level(share, 0, 1, blocks.size() - 1));
  return Line(text, ink);
}

Lines graph(const Canvas& canvas, std::span<const float> shares, size_t width, size_t height, Ink ink) {
  constexpr size_t levels = 4;
  constexpr std::array letters{" ", "_", "-", "=", "#"};
  Lines lines;
  for (size_t row = height; row-- > 0;) {
    const auto level_back = [&](size_t age) {
      return age < shares.size() ? level(shares[shares.size() - 1 - age], row, height, levels) : 0;
    };
    std::string text;
    for (size_t column = width; column-- > 0;)
      text += canvas.unicode ? dots(level_back((2 * column) + 1), level_back(2 * column))
                             : letters.at(level_back(column));
    lines.emplace_back(text, ink);
  }
  return lines;
}

Lines boxed(const Canvas& canvas, const Line& title, const Line& aside, Lines body, size_t width,
            size_t height) {
  constexpr size_t frame_columns = 4;
  if (height < 2 || width < frame_columns) return {};
  const char* rule = canvas.glyph("─", "-");
  const auto spaced = [](const Line& text) {
    return text.width() == 0 ? Line() : Line(" ").add(text).add(" ");
  };
  Line heading = spaced(title);
  Line remark = spaced(aside);
  if (heading.width() + remark.width() + frame_columns > width) remark = {};
  if (heading.width() + frame_columns > width) heading.fit(width - frame_columns);

  Lines lines{Line(canvas.glyph("╭─", "+-"), Ink::frame)
                  .add(heading)
                  .add(repeated(rule, width - frame_columns - heading.width() - remark.width()), Ink::frame)
                  .add(remark)
                  .add(canvas.glyph("─╮", "-+"), Ink::frame)};
  body.resize(height - 2);
  for (auto& row : body)
    lines.push_back(Line(canvas.glyph("│ ", "| "), Ink::frame)
                        .add(row.fit(width - frame_columns))
                        .add(canvas.glyph(" │", " |"), Ink::frame));
  lines.emplace_back(canvas.glyph("╰", "+") + repeated(rule, width - 2) + canvas.glyph("╯", "+"), Ink::frame);
  return lines;
}

void append_beside(const Lines& right, Lines& left) {
  left.resize(std::max(left.size(), right.size()));
  for (size_t row = 0; row < right.size(); ++row) left[row].add(right[row]);
}

Line key_help(std::initializer_list<std::pair<std::string, std::string>> keys) {
  Line line;
  for (const auto& [key, action] : keys) {
    if (!key.empty()) line.add(" " + key, Ink::key).add(" " + action + " ", Ink::quiet);
  }
  return line;
}

std::string short_bytes(const Figure& bytes) {
  if (!bytes) return "-";
  constexpr std::string_view units = "BKMGTP";
  double amount = *bytes;
  size_t unit = 0;
  for (; amount >= 999.5 && unit + 1 < units.size(); ++unit) amount /= kib;
  return fmt::format("{:.{}f}{}", amount, amount < 99.95 && unit > 0 ? 1 : 0, units[unit]);
}

std::string decimal(const Figure& figure, int places) {
  return figure ? fmt::format("{:.{}f}", *figure, places) : "-";
}

void Scroll::settle(size_t rows, size_t new_height) {
  height = std::max<size_t>(new_height, 1);
  chosen = std::min(chosen, spare(rows, 1));
  first = std::clamp(std::min(first, spare(rows, height)), spare(chosen + 1, height), chosen);
}

}  // namespace jobperf::tui
