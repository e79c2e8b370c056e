#include "scheduler/pbs/chunk.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "scheduler/batch_script.hpp"
#include "scheduler/pbs/fields.hpp"

namespace jobperf::pbs {

Chunk::Chunk(std::string_view text) {
  for (const auto part : split(text, ':')) parts_.emplace_back(part);
}

double Chunk::count() const {
  return parts_.empty() ? 1 : parse_number(parts_.front()).value_or(1);
}

std::string Chunk::text() const {
  return join(parts_, ":");
}

std::string Chunk::value(std::string_view name) const {
  return unquoted(chunk_value(text(), name));
}

double Chunk::amount(std::string_view name, double fallback) const {
  return (name.ends_with("mem") ? parse_bytes(value(name)) : parse_number(value(name))).value_or(fallback);
}

void Chunk::set(const std::string& name, const std::string& value) {
  const auto part = std::ranges::find_if(
      parts_, [&](const std::string& one) { return lower_case(one).starts_with(name + "="); });
  (part == parts_.end() ? parts_.emplace_back() : *part) = name + "=" + value;
}

std::vector<Chunk> chunks_of(std::string_view select) {
  std::vector<Chunk> chunks;
  for (const auto term : split(select, '+')) chunks.emplace_back(term);
  return chunks;
}

double default_amount(const std::vector<Chunk>& chunks, std::string_view name, double total) {
  double unnamed = 0;
  for (const auto& chunk : chunks) {
    total -= chunk.amount(name, 0) * chunk.count();
    if (chunk.value(name).empty()) unnamed += chunk.count();
  }
  return unnamed > 0 ? std::max(0.0, total / unnamed) : 0;
}

}  // namespace jobperf::pbs
