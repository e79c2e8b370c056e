#pragma once

#include <optional>

#include "probe/cgroup.hpp"

namespace jobperf::probe {

// The kernel charges and counts in batches for each CPU, so its figures may be off by this much.
double batching_bytes();

// Reads a cgroup's memory so that its parts agree with what it is charged for, also while memory.stat is
// behind.
class CgroupMemoryReader {
 public:
  explicit CgroupMemoryReader(Cgroup& cgroup) : cgroup_(&cgroup), limit_bytes_(cgroup.memory_limit_bytes()) {}

  // Whether another reading may differ from the last. Mostly, that takes one short read to tell.
  bool has_news();
  std::optional<CgroupMemory> read();

  std::optional<double> limit_bytes() const { return limit_bytes_; }
  // Whether the kernel had to make room between the last two readings.
  bool has_met_its_limit() const { return has_met_its_limit_; }

 private:
  double limit_hits(double charged_bytes);
  void catch_up(CgroupMemory& memory);

  Cgroup* cgroup_;
  std::optional<double> limit_bytes_;
  std::optional<double> charged_bytes_;
  MemoryStat stat_;  // as the kernel last gave it
  double limit_hits_ = 0;
  bool has_met_its_limit_ = false;
  double unlisted_bytes_ = 0;   // charged for something that this kernel's memory.stat does not list
  double departed_faults_ = 0;  // those of cgroups that have been removed
  double departed_huge_faults_ = 0;
};

}  // namespace jobperf::probe
