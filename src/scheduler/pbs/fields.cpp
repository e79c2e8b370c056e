#include "scheduler/pbs/fields.hpp"

#include <algorithm>
#include <cctype>
#include <ctime>
#include <map>

#include "model/job_id.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::pbs {
namespace {

void add_vnode(std::string_view vnode, NodeAllocation& node) {
  node.cores.add(parse_number(chunk_value(vnode, "ncpus")).value_or(0));
  if (const auto bytes = parse_bytes(chunk_value(vnode, "mem")); bytes > 0) node.memory_bytes.add(*bytes);
  constexpr std::int64_t most_gpus = 1024;
  node.gpus += static_cast<int>(std::min(parse_integer(chunk_value(vnode, "ngpus")).value_or(0), most_gpus));
}

}  // namespace

std::optional<double> parse_bytes(std::string_view text) {
  constexpr double word_bytes = 8;
  const int unit = text.empty() ? 0 : std::tolower(static_cast<unsigned char>(text.back()));
  if (unit == 'b' || unit == 'w') text.remove_suffix(1);
  const auto size = parse_size(text);
  return size && unit == 'w' ? *size * word_bytes : size;
}

std::optional<double> parse_time(std::string_view text, Zone zone) {
  if (const auto seconds = parse_number(text.substr(0, text.find(' '))))
    return seconds > 0 ? seconds : std::nullopt;
  std::tm calendar{};
  if (strptime(std::string(text).c_str(), "%a %b %d %H:%M:%S %Y", &calendar) == nullptr) return std::nullopt;
  calendar.tm_isdst = -1;
  return static_cast<double>(zone == Zone::utc ? timegm(&calendar) : std::mktime(&calendar));
}

std::string_view chunk_value(std::string_view chunk, std::string_view name) {
  for (auto pair : split(chunk, ':')) {
    if (lower_case(take_until(pair, '=')) == name) return pair;
  }
  return {};
}

std::vector<NodeAllocation> parse_allocation(std::string_view exec_host, std::string_view exec_vnode) {
  std::vector<NodeAllocation> nodes;
  std::map<std::string_view, size_t> positions;
  for (const auto chunk : split(exec_host, '+')) {
    const auto host = chunk.substr(0, chunk.find_first_of(":/"));
    const auto [position, is_new] = positions.try_emplace(host, nodes.size());
    if (is_new)
      nodes.push_back({std::string(host), Absent{"PBS does not say"}, Absent{"no explicit amount"}});
    // One chunk's group may span several vnodes of its host.
    take_until(exec_vnode, '(');
    for (const auto vnode : split(take_until(exec_vnode, ')'), '+'))
      add_vnode(vnode, nodes[position->second]);
  }
  return nodes;
}

bool JobId::is_array() const {
  return index && !parse_integer(*index);
}

std::optional<JobId> parse_job_id(std::string_view text) {
  JobId id{.number = parent_id(text)};
  text.remove_prefix(id.number.size());
  if (text.starts_with('[')) {
    const size_t end = text.find_first_not_of("0123456789-:,", 1);
    if (end == std::string_view::npos || text[end] != ']') return std::nullopt;
    id.index = text.substr(1, end - 1);
    text.remove_prefix(end + 1);
  }
  if (id.number.empty() || (!text.empty() && text[0] != '.' && text[0] != '@')) return std::nullopt;
  if (text.ends_with('*')) return id;  // qstat's column has cut the server's name short
  id.server = text.substr(text.starts_with('.') ? 1 : 0);
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains(".-_@:", std::string(1, static_cast<char>(letter)));
  };
  return std::ranges::all_of(id.server, is_plain) ? std::optional(id) : std::nullopt;
}

}  // namespace jobperf::pbs
