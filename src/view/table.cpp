#include "view/table.hpp"

#include <algorithm>

#include "view/printable.hpp"

namespace jobperf::view {
namespace {

constexpr size_t gap = 2;

struct Layout {
  size_t index;
  const Column* column;
  size_t width;
};

std::string line(const std::vector<Layout>& layout, const std::vector<Cell>& cells, const Style& style) {
  std::string text;
  size_t owed_spaces = 0;  // written only before more text, so that no line ends in them
  for (const auto& [index, column, width] : layout) {
    const Cell& cell = cells[index];
    const size_t padding = width - display_width(cell.text);
    owed_spaces += gap + (column->align == Align::right ? padding : 0);
    if (!cell.text.empty())
      text += std::string(std::exchange(owed_spaces, 0), ' ') + style.paint(cell.text, cell.tone);
    owed_spaces += column->align == Align::left ? padding : 0;
  }
  return text + "\n";
}

// A column that is alone in its group must hold the group's title.
void widen_for_groups(std::vector<Layout>& layout) {
  for (auto& place : layout) {
    const std::string& group = place.column->group;
    const auto shares_group = [&](const Layout& other) { return other.column->group == group; };
    if (std::ranges::count_if(layout, shares_group) == 1) place.width = std::max(place.width, group.size());
  }
}

std::string group_line(const std::vector<Layout>& layout, const Style& style) {
  std::string text;
  for (size_t next = 0; next < layout.size();) {
    const std::string& group = layout[next].column->group;
    size_t width = 0;
    for (; next < layout.size() && layout[next].column->group == group; ++next)
      width += gap + layout[next].width;
    const bool has_room_for_rules = !group.empty() && width - gap >= group.size() + 4;
    const std::string title = has_room_for_rules ? " " + group + " " : group;
    const size_t spare = std::max(width - gap, title.size()) - title.size();
    const size_t before = has_room_for_rules ? spare / 2 : spare;
    const std::string dash = style.unicode ? "─" : "-";
    const auto rule = [&](size_t length) {
      std::string run;
      for (size_t i = 0; i < length; ++i) run += has_room_for_rules ? dash : " ";
      return run;
    };
    text += std::string(gap, ' ') + rule(before) + title + rule(spare - before);
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text.empty() ? "" : style.paint(text, Tone::quiet) + "\n";
}

}  // namespace

void Table::add(std::vector<Cell> row) {
  row.resize(columns_.size());
  rows_.push_back(std::move(row));
}

std::string Table::render(const Style& style) const {
  std::vector<Layout> layout;
  std::vector<Cell> titles;
  for (size_t index = 0; index < columns_.size(); ++index) {
    const Column& column = columns_[index];
    titles.push_back({column.title, Tone::quiet});
    size_t width = column.title.size();
    bool has_figure = false;
    for (const auto& row : rows_) {
      width = std::max(width, display_width(row[index].text));
      has_figure = has_figure || (!row[index].text.empty() && row[index].text != "-");
    }
    if (has_figure || !column.optional) layout.push_back({index, &column, width});
  }

  widen_for_groups(layout);
  std::string text = group_line(layout, style);
  const auto has_title = [](const Layout& place) { return !place.column->title.empty(); };
  if (std::ranges::any_of(layout, has_title)) text += line(layout, titles, style);
  for (const auto& row : rows_) text += line(layout, row, style);
  return text;
}

std::string hint(std::string_view text, const Style& style) {
  return "  " + style.paint(text, Tone::quiet) + "\n";
}

std::string section(const std::string& heading, const std::string& body, const Style& style) {
  return style.paint(heading, Tone::heading) + "\n" + body + "\n";
}

}  // namespace jobperf::view
