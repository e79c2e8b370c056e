#pragma once

#include <limits>
#include <optional>

namespace jobperf::probe {

// A cgroup's memory at one moment, split by what the job needs.
struct MemoryLook {
  double need_bytes = 0;       // the best estimate
  double most_need_bytes = 0;  // with all that is in doubt
  double anonymous_bytes = 0;  // the part of that which only page faults can raise
  double droppable_bytes = 0;  // charged, but surely not needed: page cache that is not mapped
  double uncharged_bytes = 0;  // needed, but not charged: mapped files that others read first, and swap
  std::optional<double> high_water_bytes;
};

// What is known of the time between two looks.
struct MemoryGap {
  double seconds = 0;
  double faulted_bytes = 0;  // the most that its page faults can have brought in
  bool met_the_limit = false;
};

// What is known of the time before the first look.
struct MemoryPast {
  bool is_short = false;
  double faulted_bytes = 0;  // if no fault brought a huge page that the kernel did not count as such
  double most_faulted_bytes = 0;
  bool may_have_huge_faults = false;
  double storage_bytes = 0;  // read and written; that much cache may have come and gone
};

// The peak of what a cgroup needs, from many looks. The kernel's high-water mark sees every moment, but
// includes page cache. docs/figures.md explains the bounds.
class CgroupPeak {
 public:
  CgroupPeak(const MemoryLook& first, const MemoryPast& past);
  void add(const MemoryLook& look, const MemoryGap& gap);

  double estimate_bytes() const { return estimate_bytes_; }
  // Infinite if nothing bounds it.
  double upper_bytes() const { return upper_bytes_; }

 private:
  double bound_between(const MemoryLook& look, const MemoryGap& gap) const;
  void suspect(double spike_bytes);

  MemoryLook last_;
  double estimate_bytes_ = 0;
  double upper_bytes_ = std::numeric_limits<double>::infinity();
};

}  // namespace jobperf::probe
