#include "probe/cgroup_peak.hpp"

#include <algorithm>

#include "model/units.hpp"

namespace jobperf::probe {
namespace {

// The kernel charges in batches, so the mark always runs a little ahead.
bool clearly_above(double bytes, double reference) {
  return bytes > (reference * 1.01) + (4 * mib);
}

}  // namespace

double CgroupPeak::highest_unheld(const CgroupMemory& memory) const {
  return std::max({highest_unheld_bytes_, memory.cache_bytes, memory.charged_bytes - memory.held_bytes});
}

bool CgroupPeak::suspects_spike(const CgroupMemory& memory) const {
  const double mark = memory.high_water_bytes.value_or(0);
  return mark > high_water_bytes_ &&
         clearly_above(mark - highest_unheld(memory), std::max(peak_bytes_, memory.held_bytes));
}

void CgroupPeak::update(const CgroupMemory& memory, double io_bytes) {
  const double mark = memory.high_water_bytes.value_or(0);
  if (suspects_spike(memory)) {
    const double unseen_cache = io_bytes > mark / 10 ? io_bytes * bookkeeping_per_cached_byte : 0;
    const double spike = mark - std::max(highest_unheld(memory), unseen_cache);
    // Held memory arrives through page faults, and cache mostly does not. A spike with few faults was
    // therefore cache.
    const bool was_faulted_in = memory.faulted_bytes.value_or(spike) > spike / 2;
    if (was_faulted_in && clearly_above(spike, peak_bytes_)) peak_bytes_ = spike;
  }
  peak_bytes_ = std::max(peak_bytes_, memory.held_bytes);
  highest_unheld_bytes_ = highest_unheld(memory);
  high_water_bytes_ = mark;
}

}  // namespace jobperf::probe
