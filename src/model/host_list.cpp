#include "model/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "model/text.hpp"

namespace jobperf {
namespace {

using Names = std::vector<std::string>;

std::string padded(std::int64_t number, size_t width) {
  return fmt::format("{:0{}}", number, width);
}

struct HostRange {
  std::int64_t first;
  std::int64_t last;
  size_t width;
};

// Of a list's entry: either text, or the ranges in one pair of brackets.
struct HostPiece {
  std::string_view text;
  std::vector<HostRange> ranges;
  size_t longest = 0;
  double count = 0;
};
using HostEntry = std::vector<HostPiece>;

// "01-03,7".
std::optional<HostPiece> parse_host_ranges(std::string_view ranges) {
  HostPiece piece;
  for (auto range : split(ranges, ',')) {
    const bool single = !contains(range, "-");
    const auto first_text = take_until(range, '-');
    const auto first = parse_integer(first_text);
    const auto last = single ? first : parse_integer(range);
    if (!first || !last || *last < *first) return std::nullopt;
    piece.ranges.push_back({*first, *last, first_text.size()});
    piece.longest = std::max({piece.longest, first_text.size(), range.size()});
    piece.count += static_cast<double>(*last - *first) + 1;
  }
  return piece.ranges.empty() ? std::nullopt : std::optional(std::move(piece));
}

// Removes one entry such as "rack[1-2]n[1-4]" from the front of the list. Empty if it is malformed.
HostEntry take_entry(std::string_view& list) {
  constexpr size_t longest_name = 255;  // as in DNS
  HostEntry entry;
  for (size_t length = 0; !list.empty() && list.front() != ',';) {
    std::optional<HostPiece> piece;
    if (list.front() == '[') {
      if (contains(list, "]")) piece = parse_host_ranges(take_until(list, ']').substr(1));
    } else if (const size_t end = std::min(list.find_first_of("[],"), list.size()); end > 0) {
      piece = {.text = list.substr(0, end), .longest = end, .count = 1};
      list.remove_prefix(end);
    }
    if (!piece) return {};
    length += piece->longest;
    if (length > longest_name) return {};
    entry.push_back(std::move(*piece));
  }
  take_until(list, ',');
  return entry;
}

void add_names(std::span<const HostPiece> pieces, const std::string& start, Names& names) {
  if (pieces.empty()) return names.push_back(start);
  const HostPiece& piece = pieces.front();
  if (piece.ranges.empty()) add_names(pieces.subspan(1), start + std::string(piece.text), names);
  for (const auto& [first, last, width] : piece.ranges) {
    for (std::int64_t offset = 0; offset <= last - first; ++offset)
      add_names(pieces.subspan(1), start + padded(first + offset, width), names);
  }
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

// Whether the name is the next of a range that has come as far as `last`, with the padding of its first.
bool goes_on(const NumberedName& first, std::int64_t last, const NumberedName& name) {
  if (name.number != last + 1 || name.prefix != first.prefix) return false;
  return name.digits.starts_with('0') ? name.digits.size() == first.digits.size()
                                      : name.digits.size() >= first.digits.size();
}

}  // namespace

std::optional<double> count_hosts(std::string_view list) {
  double count = 0;
  while (!list.empty()) {
    const HostEntry entry = take_entry(list);
    if (entry.empty()) return std::nullopt;
    double product = 1;
    for (const auto& piece : entry) product *= piece.count;
    count += product;
  }
  return count;
}

std::optional<Names> expand_hosts(std::string_view list) {
  const auto count = count_hosts(list);
  if (!count || *count > most_hosts) return std::nullopt;
  Names names;
  names.reserve(static_cast<size_t>(*count));
  while (!list.empty()) add_names(take_entry(list), "", names);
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
      for (++next; next < names.size() && goes_on(first, last, split_number(names[next])); ++next) ++last;
      ranges.emplace_back(first.digits);
      if (last > *first.number) ranges.back() += "-" + padded(last, first.digits.size());
    }
    next = std::max(next, group_start + 1);
    entries.push_back(next - group_start == 1 ? names[group_start]
                                              : fmt::format("{}[{}]", prefix, join(ranges, ",")));
  }
  return join(entries, ",");
}

std::string compress_numbers(const std::vector<std::int64_t>& numbers) {
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += (first > 0 ? "," : "") + std::to_string(numbers[first]) +
            (last > first ? "-" + std::to_string(numbers[last]) : "");
  }
  return text;
}

}  // namespace jobperf
