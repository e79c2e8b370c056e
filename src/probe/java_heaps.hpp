#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "probe/procfs.hpp"

namespace jobperf::probe {

// Finds the JVMs that were given no heap size. They take a share of the job's limit, so a lower limit can
// kill them though their peak would fit.
class JavaHeaps {
 public:
  void add(const Procfs& procfs, const std::vector<ProcessStat>& processes);
  // The most that one scan has met.
  size_t most_sized_by_limit() const { return most_sized_by_limit_; }

 private:
  std::map<int, bool> is_sized_by_limit_;  // by pid, so that each JVM's options are read once
  size_t most_sized_by_limit_ = 0;
};

}  // namespace jobperf::probe
