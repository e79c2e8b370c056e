#include "scheduler/slurm/table.hpp"

#include <algorithm>
#include <string>

#include "model/text.hpp"

namespace jobperf::slurm {

std::string_view Row::operator[](std::string_view name) const {
  const auto column = std::ranges::find(*names_, name);
  return column == names_->end() ? "" : values_->at(static_cast<size_t>(column - names_->begin()));
}

void read_table(std::string_view text, char delimiter, const std::function<void(const Row&)>& visit) {
  std::string_view header;
  while (!text.empty() && !header.starts_with("JobID")) header = take_until(text, '\n');
  const auto names = split(header, delimiter);
  if (names.empty()) return;
  const std::string row_end = header.back() == delimiter ? std::string{delimiter, '\n'} : "\n";

  std::vector<std::string_view> values(names.size());
  while (!text.empty()) {
    // A row starts with an id. Anything else is noise, or the rest of a damaged row.
    const size_t field_end = text.find_first_of(std::string{delimiter, '\n'});
    const bool ends_with_line = field_end != std::string_view::npos && text[field_end] == '\n';
    if (text.front() < '0' || text.front() > '9' || ends_with_line) {
      take_until(text, '\n');
      continue;
    }
    for (size_t column = 0; column + 1 < values.size(); ++column)
      values[column] = take_until(text, delimiter);
    const size_t end = text.find(row_end);
    if (end == std::string_view::npos) return;  // cut short
    values.back() = text.substr(0, end);
    text.remove_prefix(end + row_end.size());
    visit(Row(names, values));
  }
}

}  // namespace jobperf::slurm
