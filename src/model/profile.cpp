#include "model/profile.hpp"

#include <algorithm>
#include <cmath>

namespace jobperf {
namespace {

constexpr double most_parts = 128;

void add_part(const Profile::Part& part, double share, Profile::Part& sum) {
  using Part = Profile::Part;
  for (const auto field : {&Part::node_seconds, &Part::cpu_seconds, &Part::io_bytes,
                           &Part::memory_byte_seconds, &Part::gpu_seconds, &Part::gpu_percent_seconds}) {
    sum.*field += part.*field * share;
  }
  sum.fullest_node_bytes = std::max(sum.fullest_node_bytes, part.fullest_node_bytes);
}

}  // namespace

void Profile::halve() {
  std::vector<Part> longer((state.parts.size() + 1) / 2);
  for (size_t index = 0; index < state.parts.size(); ++index)
    add_part(state.parts[index], 1, longer[index / 2]);
  state.parts = std::move(longer);
  state.part_seconds *= 2;
}

void Profile::add(const NodeStretch& stretch) {
  const double seconds = stretch.end_time - stretch.start_time;
  if (seconds <= 0 || !std::isfinite(seconds) || state.part_seconds <= 0) return;
  if (state.parts.empty()) state.start_time = stretch.start_time;
  while (stretch.end_time - state.start_time > state.part_seconds * most_parts) halve();

  const Part whole{seconds,
                   stretch.cpu_seconds,
                   stretch.io_bytes,
                   stretch.memory_bytes * seconds,
                   stretch.memory_bytes,
                   stretch.gpus * seconds,
                   stretch.gpu_percent_sum * seconds};
  const double from = std::max(0.0, (stretch.start_time - state.start_time) / state.part_seconds);
  const double to = (stretch.end_time - state.start_time) / state.part_seconds;
  for (auto index = static_cast<size_t>(from); static_cast<double>(index) < to; ++index) {
    if (index >= state.parts.size()) state.parts.resize(index + 1);
    const auto left = static_cast<double>(index);
    const double overlap = std::min(to, left + 1) - std::max(from, left);
    add_part(whole, overlap * state.part_seconds / seconds, state.parts[index]);
  }
}

std::vector<Bucket> Profile::buckets(size_t nodes) const {
  constexpr double least_coverage = 0.9;
  std::vector<Bucket> buckets;
  double time = state.start_time;
  for (const Part& part : state.parts) {
    const double seconds = part.node_seconds / static_cast<double>(std::max<size_t>(nodes, 1));
    time += state.part_seconds;
    if (seconds < state.part_seconds * least_coverage) continue;
    buckets.push_back({time - state.part_seconds, time, part.cpu_seconds / seconds, part.io_bytes,
                       part.memory_byte_seconds / seconds, part.fullest_node_bytes});
    if (part.gpu_seconds > 0) buckets.back().gpu_percent = part.gpu_percent_seconds / part.gpu_seconds;
  }
  return buckets;
}

}  // namespace jobperf
