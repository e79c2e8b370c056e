#pragma once

#include <memory>
#include <optional>

#include "model/sample.hpp"
#include "probe/cgroup_place.hpp"

namespace jobperf::probe {

struct CgroupMemory {
  double held_bytes = 0;  // anonymous and shared
  double cache_bytes = 0;
  double charged_bytes = 0;  // those two and the kernel's own, which is what the high-water mark follows
  std::optional<double> high_water_bytes;
  std::optional<double> swap_bytes;
  std::optional<double> faulted_bytes;  // the most that all its page faults can have brought in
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
