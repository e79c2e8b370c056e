#include "scheduler/pbs/attributes.hpp"

#include "model/text.hpp"

namespace jobperf::pbs {

std::string_view Attributes::operator[](std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? std::string_view() : found->second;
}

std::vector<Attributes> parse_attributes(std::string_view text, std::string_view label) {
  constexpr std::string_view equals = " = ";
  std::vector<Attributes> records;
  std::string* value = nullptr;
  while (!text.empty()) {
    const auto line = take_until(text, '\n');
    if (line.starts_with('\t')) {  // a site's wrapper may fold lines in spite of -w
      if (value != nullptr) *value += line.substr(1);
      continue;
    }
    value = nullptr;
    if (line.starts_with(label)) records.push_back({.subject = std::string(trim(line.substr(label.size())))});
    const size_t middle = line.find(equals);
    if (records.empty() || !line.starts_with("    ") || middle == std::string_view::npos) continue;
    const auto name = trim(line.substr(0, middle));
    if (name == "Variable_List" || name == "Submit_arguments" || name == "argument_list") continue;
    const auto [entry, is_new] = records.back().values.emplace(name, line.substr(middle + equals.size()));
    if (is_new) value = &entry->second;
  }
  return records;
}

}  // namespace jobperf::pbs
