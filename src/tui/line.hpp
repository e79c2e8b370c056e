#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf::tui {

enum class Ink : std::uint8_t {
  plain,
  strong,
  quiet,
  frame,
  key,
  good,
  caution,
  bad,
  cpu,
  memory,
  gpu,
  chosen
};

struct Span {
  std::string text;
  Ink ink = Ink::plain;
};

// The size of the screen, and what it can show.
struct Canvas {
  size_t columns = 80;
  size_t rows = 24;
  bool unicode = true;
  bool colour = true;

  // A user's text without control characters, and in ASCII where the terminal has no Unicode.
  std::string safe(std::string_view text) const;
  const char* glyph(const char* wide, const char* ascii) const { return unicode ? wide : ascii; }
};

// One row of the screen, or a part of one.
class Line {
 public:
  Line() = default;
  explicit Line(std::string text, Ink ink = Ink::plain) { add(std::move(text), ink); }

  Line& add(std::string text, Ink ink = Ink::plain);
  Line& add(const Line& other);
  // Cut or padded to that width.
  Line& left(std::string text, size_t width, Ink ink = Ink::plain);
  Line& right(const std::string& text, size_t width, Ink ink = Ink::plain);
  Line& fit(size_t width);
  // Puts `end` at the right edge, and cuts this line as far as that needs.
  Line& finish(const Line& end, size_t width);
  Line& paint(Ink ink);

  size_t width() const { return width_; }
  const std::vector<Span>& spans() const { return spans_; }

 private:
  std::vector<Span> spans_;
  size_t width_ = 0;
};

using Lines = std::vector<Line>;

std::string repeated(std::string_view text, size_t times);

// `whole` minus `part`, but never below 0.
inline size_t spare(size_t whole, size_t part) {
  return whole > part ? whole - part : 0;
}

}  // namespace jobperf::tui
