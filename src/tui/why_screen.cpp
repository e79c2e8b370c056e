#include "tui/why_screen.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "tui/panels.hpp"
#include "view/program_table.hpp"
#include "view/why_text.hpp"

namespace jobperf::tui {

Lines WhyScreen::draw(const Canvas& canvas, const Scene& scene) {
  const view::Style style{.bars = true, .unicode = canvas.unicode, .width = canvas.columns};
  const std::string why = view::why_sections(scene.report, false, style);
  Lines body;
  if (scene.is_looking) {
    body = {Line("Looking at every node for 10 s...", Ink::caution), {}};
  } else if (why.empty()) {
    body = {Line("Nothing has looked at where this job's time goes.", Ink::quiet), {}};
  }
  const std::string text = why + view::programs_section(scene.report, false, style);
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view row = take_until(rest, '\n');
    body.emplace_back(canvas.safe(row), row.starts_with(' ') ? Ink::plain : Ink::strong).fit(canvas.columns);
  }

  Lines lines = heading(canvas, scene);
  first_row_ = std::min(first_row_, spare(body.size(), spare(canvas.rows, lines.size() + 1)));
  lines.insert(lines.end(), body.begin() + static_cast<std::ptrdiff_t>(first_row_), body.end());
  lines.resize(spare(canvas.rows, 1));
  lines.push_back(key_help({{"q", "quit"},
                            {"Esc", "back"},
                            {canvas.glyph("↑↓", "Up/Down"), "scroll"},
                            {scene.is_replay ? "" : "w", "look again"}}));
  return lines;
}

void WhyScreen::press(const Key& key) {
  if (key.name == KeyName::up) first_row_ = spare(first_row_, 1);
  if (key.name == KeyName::down) ++first_row_;
}

}  // namespace jobperf::tui
