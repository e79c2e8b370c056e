#include "scheduler/slurm/job_id.hpp"

#include <algorithm>
#include <vector>

#include "model/text.hpp"

namespace jobperf::slurm {

std::string JobId::without_step() const {
  if (kind == JobKind::single) return base;
  return base + (kind == JobKind::array ? "_" : "+") + part;
}

std::optional<JobId> parse_job_id(std::string_view text) {
  constexpr std::int64_t largest_id = 0xffff'fff0;
  const auto plain_number = [](std::string_view digits) {
    const auto number = parse_integer(digits);
    return number && *number <= largest_id ? std::to_string(*number) : "";
  };
  const size_t base_end = std::min(text.find_first_of("_+."), text.size());
  JobId id{.base = plain_number(text.substr(0, base_end))};
  if (id.base.empty() || id.base == "0") return std::nullopt;
  text.remove_prefix(base_end);

  if (text.starts_with("_[")) {
    const size_t close = text.find(']');
    if (close == std::string_view::npos) return std::nullopt;
    id.kind = JobKind::array;
    id.part = text.substr(1, close);
    text.remove_prefix(close + 1);
  } else if (text.starts_with('_') || text.starts_with('+')) {
    id.kind = text.front() == '_' ? JobKind::array : JobKind::heterogeneous;
    const size_t part_end = std::min(text.find('.'), text.size());
    id.part = plain_number(text.substr(1, part_end - 1));
    if (id.part.empty()) return std::nullopt;
    text.remove_prefix(part_end);
  }
  if (!text.empty() && (text.front() != '.' || text.size() == 1)) return std::nullopt;
  if (!text.empty()) id.step = text.substr(1);
  return id;
}

std::set<std::int64_t> expand_indices(std::string_view ranges) {
  constexpr std::int64_t largest_index = 4'000'000;  // Slurm's own limit
  if (ranges.starts_with('[')) ranges.remove_prefix(1);
  std::set<std::int64_t> indices;
  std::int64_t named = 0;  // ranges may overlap
  for (auto range : split(ranges.substr(0, ranges.find_first_of("%]")), ',')) {
    auto bounds = take_until(range, ':');
    const auto stride = range.empty() ? 1 : parse_integer(range);
    const auto first = parse_integer(take_until(bounds, '-'));
    const auto last = bounds.empty() ? first : parse_integer(bounds);
    if (!first || !last || !stride || *stride < 1 || std::max(*last, *stride) > largest_index) return {};
    if (*first <= *last) named += ((*last - *first) / *stride) + 1;
    if (named > largest_index + 1) return {};
    for (auto index = *first; index <= *last; index += *stride) indices.insert(indices.end(), index);
  }
  return indices;
}

}  // namespace jobperf::slurm
