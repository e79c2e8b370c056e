#include "view/printable.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "model/text.hpp"

namespace jobperf::view {
namespace {

struct CodePoint {
  char32_t value = 0;
  size_t bytes = 0;  // 0 if it is not valid UTF-8
};

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t value = lead & (0x7fU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xc0U) != 0x80U) return {};
    value = (value << 6U) | (byte & 0x3fU);
  }
  constexpr std::array<char32_t, 5> shortest_form{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
  if (value < shortest_form.at(bytes) || value > 0x10ffff || is_surrogate) return {};
  return {value, bytes};
}

bool is_control(char32_t value) {
  const bool reorders_text = (value >= 0x2028 && value <= 0x202e) || (value >= 0x2066 && value <= 0x2069);
  return value < 0x20 || (value >= 0x7f && value <= 0x9f) || reorders_text;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto [value, bytes] = first_code_point(text);
    if (bytes > 0 && !is_control(value)) {
      safe += text.substr(0, bytes);
      text.remove_prefix(bytes);
      continue;
    }
    safe += text.front() == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(1);
  }
  return safe;
}

size_t display_width(std::string_view text) {
  // fmt knows which characters are wide, and shows it only in how much it pads.
  const size_t room = (text.size() * 2) + 1;
  return room - (fmt::format("{:<{}}", text, room).size() - text.size());
}

std::string cut_to_width(std::string_view text, size_t width) {
  size_t end = 0;
  for (size_t used = 0; end < text.size();) {
    size_t next = end + 1;
    while (next < text.size() && continues_character(text[next])) ++next;
    used += next == end + 1 ? 1 : view::display_width(text.substr(end, next - end));
    if (used > width) break;
    end = next;
  }
  return std::string(text.substr(0, end));
}

std::string wrap(std::string_view text, size_t indent, size_t width) {
  std::string wrapped;
  size_t column = indent;
  for (const auto word : split(text, ' ')) {
    const size_t word_width = display_width(word);
    if (column > indent && column + 1 + word_width > width) {
      wrapped += "\n" + std::string(indent, ' ');
      column = indent;
    } else if (column > indent) {
      wrapped += ' ';
      ++column;
    }
    wrapped += word;
    column += word_width;
  }
  return wrapped;
}

}  // namespace jobperf::view
