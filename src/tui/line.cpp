#include "tui/line.hpp"

#include <algorithm>

#include "view/printable.hpp"

namespace jobperf::tui {

std::string Canvas::safe(std::string_view text) const {
  std::string shown = view::printable(text);
  if (unicode) return shown;
  std::erase_if(shown, view::continues_character);
  std::ranges::replace_if(shown, [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; }, '?');
  return shown;
}

Line& Line::add(std::string text, Ink ink) {
  width_ += view::display_width(text);
  if (!spans_.empty() && spans_.back().ink == ink) {
    spans_.back().text += text;
  } else {
    spans_.push_back({std::move(text), ink});
  }
  return *this;
}

Line& Line::add(const Line& other) {
  spans_.insert(spans_.end(), other.spans_.begin(), other.spans_.end());
  width_ += other.width_;
  return *this;
}

Line& Line::left(std::string text, size_t width, Ink ink) {
  // A cut is marked, or a shortened number would be read as a smaller one.
  if (width > 0 && view::display_width(text) > width) text = view::cut_to_width(text, width - 1) + "+";
  return add(Line(std::move(text), ink).fit(width));
}

Line& Line::right(const std::string& text, size_t width, Ink ink) {
  return left(std::string(spare(width, view::display_width(text)), ' ') + text, width, ink);
}

Line& Line::fit(size_t width) {
  while (width_ > width) {
    const Span last = std::move(spans_.back());
    spans_.pop_back();
    width_ -= view::display_width(last.text);
    if (width_ < width) add(view::cut_to_width(last.text, width - width_), last.ink);
  }
  return add(std::string(width - width_, ' '));
}

Line& Line::finish(const Line& end, size_t width) {
  return fit(spare(width, end.width() + 1)).add(" ").add(end).fit(width);
}

Line& Line::paint(Ink ink) {
  for (auto& span : spans_) span.ink = ink;
  return *this;
}

std::string repeated(std::string_view text, size_t times) {
  std::string run;
  for (; times > 0; --times) run += text;
  return run;
}

}  // namespace jobperf::tui
