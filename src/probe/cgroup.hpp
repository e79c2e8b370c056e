#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/sample.hpp"
#include "probe/cgroup_place.hpp"

namespace jobperf::probe {

// What memory.stat lists. The kernel sums it up lazily, so it can be two seconds behind.
struct MemoryStat {
  double anonymous_bytes = 0;
  double shared_bytes = 0;
  double cache_bytes = 0;                          // of files, without shared memory
  double mapped_bytes = 0;                         // of files and shared memory
  double kernel_bytes = 0;                         // with hugetlbfs, where that is charged
  std::optional<double> reclaimable_kernel_bytes;  // only cgroup v2 tells it apart
  double faults = 0;
  std::optional<double> huge_faults;  // only cgroup v2 counts them
  double major_faults = 0;
  std::optional<double> refaults;  // pages that were pushed out, and then needed again

  double listed_bytes() const { return anonymous_bytes + shared_bytes + cache_bytes + kernel_bytes; }
  bool operator==(const MemoryStat&) const = default;
};

struct CgroupMemory : MemoryStat {
  double charged_bytes = 0;  // never behind; the limit and the high-water mark apply to this
  std::optional<double> high_water_bytes;
  std::optional<double> swap_bytes;

  double held_bytes() const { return anonymous_bytes + shared_bytes; }
};

// The open files of one cgroup. Each reading covers its descendants, those that have ended too.
class Cgroup {
 public:
  Cgroup() = default;
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  virtual ~Cgroup() = default;

  virtual std::optional<double> cpu_seconds() = 0;
  virtual std::optional<CgroupMemory> memory() = 0;
  // These two are far cheaper than memory(), and never behind.
  virtual std::optional<double> charged_bytes() = 0;
  virtual double limit_hits() = 0;
  // Of each cgroup that holds processes, without its descendants. Those are never behind either.
  virtual std::vector<MemoryStat> memory_of_leaves() = 0;
  virtual std::optional<double> memory_limit_bytes() = 0;
  // Adds pressure and out-of-memory kills. What needs a walk of the cgroup tree is read only if `thorough`.
  virtual void add_events(Sample& sample, bool thorough) = 0;
};

std::unique_ptr<Cgroup> open_cgroup_v1(const CgroupPlace& place);
std::unique_ptr<Cgroup> open_cgroup_v2(const CgroupPlace& place);

// Null if there is no cgroup.
inline std::unique_ptr<Cgroup> open_cgroup(const CgroupPlace& place) {
  if (place.version == 0) return nullptr;
  return place.version == 1 ? open_cgroup_v1(place) : open_cgroup_v2(place);
}

}  // namespace jobperf::probe
