#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "model/units.hpp"
#include "probe/kernel_text.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Tells whether the whole node has taken much more of the memory that only a scan of the job's processes
// would find. That is far cheaper to ask than a scan.
class NodeGrowth {
 public:
  explicit NodeGrowth(bool has_memory_cgroup) : counts_anonymous_(!has_memory_cgroup) {}

  bool has_grown(const Procfs& procfs) {
    const double bytes = read(procfs);
    least_bytes_ = std::min(bytes, least_bytes_.value_or(0));
    return bytes >= *least_bytes_ + (64 * mib);
  }
  // After a scan. It reads nothing until the first question.
  void start_again(const Procfs& procfs) {
    if (least_bytes_) least_bytes_ = read(procfs);
  }

 private:
  double read(const Procfs& procfs) const {
    const std::string text = procfs.system_file("meminfo");
    return keyed_value(text, "Mapped").value_or(0) +
           (counts_anonymous_ ? keyed_value(text, "AnonPages").value_or(0) : 0);
  }

  bool counts_anonymous_;
  std::optional<double> least_bytes_;
};

}  // namespace jobperf::probe
