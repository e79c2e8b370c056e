#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/sample.hpp"
#include "probe/page_faults.hpp"
#include "probe/process_scanner.hpp"

namespace jobperf::probe {

// About what the kernel holds for these processes.
double kernel_bytes_of(const ProcessScan& scan);

// Estimates and bounds a job's memory from its processes, where it has no memory cgroup.
class ProcessMemoryMeter {
 public:
  explicit ProcessMemoryMeter(const std::string& root) : procfs_(root), faults_(root) {}

  // For a job that has not started yet, so that no part of it lies before the first look.
  void begin();
  void add(const ProcessScan& scan, double mapped_file_bytes);
  // The resident high-water mark of a process that has ended.
  void note_high_water(double bytes);
  double held_bytes() const { return held_bytes_; }
  double peak_bytes() const { return peak_bytes_; }
  double upper_bytes() const { return upper_bytes_; }
  void add_peaks_to(Sample& sample) const;
  void add_to(Sample& sample) const;

 private:
  struct Reading {
    ProcessStat stat;
    ProcessMemory memory;
  };
  using Readings = std::map<int, Reading>;  // by pid

  bool has_news(const ProcessScan& scan) const;
  void share_out(const Readings& processes);
  double bound_by_marks(const Readings& processes, PageFaults::Counts faults) const;
  double unmapped_shared_bytes(const Readings& processes);

  Procfs procfs_;
  PageFaults faults_;
  Readings last_;
  std::optional<double> last_faults_;
  std::optional<double> least_shared_bytes_;  // of the whole node
  double held_bytes_ = 0;
  double overlap_bytes_ = 0;    // the part of that which may have been counted twice
  double most_held_bytes_ = 0;  // with all that is in doubt
  double swap_bytes_ = 0;
  double lower_bytes_ = 0;
  double peak_bytes_ = 0;
  double upper_bytes_ = 0;
  double largest_mapped_bytes_ = 0;
};

}  // namespace jobperf::probe
