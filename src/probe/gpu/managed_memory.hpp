#pragma once

#include <functional>
#include <string>
#include <vector>

#include "probe/procfs.hpp"

namespace jobperf::probe {

// The host's pages of CUDA's managed memory. A cgroup counts them as the kernel's memory, where under version
// 1 they look like a cache of file names, and a process counts them among its mapped files.
class ManagedMemory {
 public:
  // `root` goes before /proc and /dev.
  explicit ManagedMemory(const std::string& root);

  // How much of the kernel memory that nothing else explains is theirs.
  double bytes(double unexplained_bytes, double time, const std::function<std::vector<int>()>& list_job);

 private:
  Procfs procfs_;
  bool has_driver_;
  double allocated_bytes_ = 0;  // wherever the pages are now
  double next_look_bytes_;
  double next_look_time_ = 0;
};

}  // namespace jobperf::probe
