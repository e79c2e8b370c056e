#pragma once

#include <optional>
#include <string>

#include "model/sample.hpp"
#include "probe/cgroup_memory.hpp"
#include "probe/cgroup_peak.hpp"
#include "probe/page_faults.hpp"

namespace jobperf::probe {

// What only a job's processes can tell of its memory.
struct ProcessHints {
  double monitor_bytes = 0;
  double mapped_file_bytes = 0;
  double kernel_bytes = 0;   // about what their threads and page tables take
  double managed_bytes = 0;  // CUDA's, which shows both as kernel memory and as mapped files
  // Only for the first look.
  double storage_bytes = 0;
  double oldest_seconds = 0;
  double most_huge_faults = 0;
  bool has_ended_steps = false;  // their I/O is not known
};

// Follows what a job with a memory cgroup needs, from looks that come far more often than samples.
class CgroupMemoryMeter {
 public:
  CgroupMemoryMeter(Cgroup& cgroup, const std::string& root) : reader_(cgroup), faults_(root) {}

  // A look without news needs no reading.
  bool has_news(double time);
  // Nor does a sample of a job that has not run since the last one, by the cgroup's count of its CPU time.
  bool is_at_rest(std::optional<double> cpu_seconds, double time);
  std::optional<CgroupMemory> read() { return reader_.read(); }
  void add(const CgroupMemory& memory, const ProcessHints& hints, double time);

  bool has_begun() const { return peak_.has_value(); }
  double peak_bytes() const;
  std::optional<double> upper_bytes() const;
  double held_bytes() const { return held_bytes_; }
  double thrash_seconds() const { return thrash_seconds_; }
  double faults() const { return last_.faults; }
  // The peaks are added even if the cgroup has gone since the last look.
  void add_to(Sample& sample, bool is_current) const;

 private:
  MemoryLook split(const CgroupMemory& memory, const ProcessHints& hints);
  MemoryPast past_of(const CgroupMemory& memory, const ProcessHints& hints);
  double faulted_bytes(const CgroupMemory& memory);
  bool thrashes(const CgroupMemory& memory, double seconds) const;

  CgroupMemoryReader reader_;
  PageFaults faults_;
  std::optional<CgroupPeak> peak_;
  CgroupMemory last_;
  double last_time_ = 0;
  double read_time_ = 0;
  double change_time_ = 0;  // of the charge or the CPU time
  std::optional<double> cpu_seconds_;
  double held_bytes_ = 0;
  double kernel_bytes_ = 0;
  double held_peak_bytes_ = 0;
  double mapped_peak_bytes_ = 0;
  double thrash_seconds_ = 0;
};

}  // namespace jobperf::probe
