#include "probe/cgroup_peak.hpp"

#include <algorithm>
#include <cmath>

#include "model/sample.hpp"
#include "model/units.hpp"
#include "probe/cgroup_memory.hpp"

namespace jobperf::probe {
namespace {

double mark_of(const MemoryLook& look) {
  return look.high_water_bytes.value_or(std::numeric_limits<double>::infinity());
}

double doubtful_bytes(const MemoryLook& look) {
  return look.most_need_bytes - look.need_bytes;
}

double by_faults(const MemoryLook& before, const MemoryLook& look, double faulted_bytes) {
  return before.anonymous_bytes + faulted_bytes +
         std::max(before.most_need_bytes - before.anonymous_bytes,
                  look.most_need_bytes - look.anonymous_bytes);
}

// Cache that is there at both ends of a gap was there throughout, unless it had time to go and come back.
double lasting_cache_bytes(const MemoryLook& before, const MemoryLook& look, const MemoryGap& gap) {
  constexpr double shortest_hold_seconds = 0.2;
  constexpr double refill_bytes_a_second = 2 * gib;
  const bool has_moved =
      gap.met_the_limit || std::abs(look.droppable_bytes - before.droppable_bytes) > batching_bytes();
  const double refilled =
      has_moved ? std::max(0.0, gap.seconds - shortest_hold_seconds) * refill_bytes_a_second : 0;
  return std::max(0.0, std::min(before.droppable_bytes, look.droppable_bytes) - refilled);
}

}  // namespace

CgroupPeak::CgroupPeak(const MemoryLook& first, const MemoryPast& past) : estimate_bytes_(first.need_bytes) {
  upper_bytes_ = past.is_short ? bound_between(first, {.faulted_bytes = past.most_faulted_bytes})
                               : std::max(first.most_need_bytes, mark_of(first) + first.uncharged_bytes);
  last_ = first;
  const double mark = first.high_water_bytes.value_or(0);
  const double past_cache =
      past.storage_bytes > mark / 10 ? past.storage_bytes * bookkeeping_per_cached_byte : 0;
  const double spike = mark - std::max(first.droppable_bytes, past_cache) - doubtful_bytes(first);
  // Cache mostly arrives without page faults, so a spike with few of them was cache.
  if (past.may_have_huge_faults || past.faulted_bytes > spike / 2) suspect(spike);
}

void CgroupPeak::add(const MemoryLook& look, const MemoryGap& gap) {
  upper_bytes_ = std::max(upper_bytes_, bound_between(look, gap));
  estimate_bytes_ = std::max(estimate_bytes_, look.need_bytes);
  if (mark_of(look) > mark_of(last_)) {
    const double unexplained = mark_of(look) - std::max(last_.droppable_bytes, look.droppable_bytes);
    suspect(std::min(unexplained, by_faults(last_, look, gap.faulted_bytes)) -
            std::max(doubtful_bytes(last_), doubtful_bytes(look)));
  }
  last_ = look;
}

double CgroupPeak::bound_between(const MemoryLook& look, const MemoryGap& gap) const {
  const double uncharged = std::max(last_.uncharged_bytes, look.uncharged_bytes);
  const double by_mark = mark_of(look) - lasting_cache_bytes(last_, look, gap) + uncharged;
  double bound = std::min(by_mark, by_faults(last_, look, gap.faulted_bytes));
  // Shared and kernel memory arrive without faults. A new mark shows them, unless cache went meanwhile.
  if (look.high_water_bytes > last_.high_water_bytes &&
      look.droppable_bytes > last_.droppable_bytes - batching_bytes())
    bound = std::max(bound, mark_of(look) - look.droppable_bytes + uncharged);
  return std::max(look.most_need_bytes, std::min(bound + batching_bytes(), mark_of(look) + uncharged));
}

// The mark always runs a little ahead.
void CgroupPeak::suspect(double spike_bytes) {
  if (spike_bytes > (estimate_bytes_ * 1.01) + batching_bytes()) estimate_bytes_ = spike_bytes;
}

}  // namespace jobperf::probe
