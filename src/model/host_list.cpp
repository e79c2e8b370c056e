#include "model/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace jobperf {
namespace {

using Names = std::vector<std::string>;
constexpr size_t max_hosts = 200'000;

std::string padded(std::int64_t number, size_t width) {
  return fmt::format("{:0{}}", number, width);
}

// "01-03,7", the inside of one pair of brackets.
std::optional<Names> expand_ranges(std::string_view ranges) {
  Names numbers;
  for (auto range : split(ranges, ',')) {
    const bool single = !contains(range, "-");
    const auto first_text = take_until(range, '-');
    const auto first = parse_integer(first_text);
    const auto last = single ? first : parse_integer(range);
    if (!first || !last || *last < *first) return std::nullopt;
    if (static_cast<size_t>(*last - *first) >= max_hosts - numbers.size()) return std::nullopt;
    for (std::int64_t offset = 0; offset <= *last - *first; ++offset) {
      numbers.push_back(padded(*first + offset, first_text.size()));
    }
  }
  return numbers.empty() ? std::nullopt : std::optional(numbers);
}

// Removes one entry such as "rack[1-2]n[1-4]" from the front of the list.
std::optional<Names> take_entry(std::string_view& list) {
  Names names{""};
  while (!list.empty() && list.front() != ',') {
    std::optional<Names> endings;
    if (list.front() == '[') {
      if (!contains(list, "]")) return std::nullopt;
      endings = expand_ranges(take_until(list, ']').substr(1));
    } else if (const size_t end = std::min(list.find_first_of("[],"), list.size()); end > 0) {
      endings = Names{std::string(list.substr(0, end))};
      list.remove_prefix(end);
    }
    if (!endings || names.size() * endings->size() > max_hosts) return std::nullopt;
    Names longer;
    for (const auto& name : names) {
      for (const auto& ending : *endings) longer.push_back(name + ending);
    }
    names = std::move(longer);
  }
  take_until(list, ',');
  return names;
}

struct NumberedName {
  std::string_view prefix;
  std::string_view digits;
  std::optional<std::int64_t> number;
};

NumberedName split_number(std::string_view name) {
  constexpr size_t max_digits = 9;
  const size_t start = name.find_last_not_of("0123456789") + 1;
  const auto digits = name.substr(start);
  return {name.substr(0, start), digits, digits.size() <= max_digits ? parse_integer(digits) : std::nullopt};
}

}  // namespace

std::optional<Names> expand_hosts(std::string_view list) {
  Names names;
  while (!list.empty()) {
    const auto entry = take_entry(list);
    if (!entry || entry->front().empty() || names.size() + entry->size() > max_hosts) return std::nullopt;
    names.insert(names.end(), entry->begin(), entry->end());
  }
  return names;
}

std::string compress_hosts(const Names& names) {
  Names entries;
  for (size_t next = 0; next < names.size();) {
    const size_t group_start = next;
    const auto prefix = split_number(names[next]).prefix;
    Names ranges;
    while (next < names.size()) {
      const auto first = split_number(names[next]);
      if (!first.number || first.prefix != prefix) break;
      std::int64_t last = *first.number;
      const auto successor = [&] { return std::string(prefix) + padded(last + 1, first.digits.size()); };
      for (++next; next < names.size() && names[next] == successor(); ++next) ++last;
      ranges.emplace_back(first.digits);
      if (last > *first.number) ranges.back() += "-" + padded(last, first.digits.size());
    }
    next = std::max(next, group_start + 1);
    entries.push_back(next - group_start == 1 ? names[group_start]
                                              : fmt::format("{}[{}]", prefix, join(ranges, ",")));
  }
  return join(entries, ",");
}

}  // namespace jobperf
