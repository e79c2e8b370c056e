#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "model/sample.hpp"
#include "model/sampler_options.hpp"
#include "probe/cgroup.hpp"
#include "probe/cgroup_peak.hpp"
#include "probe/detail_probe.hpp"
#include "probe/gpu/gpu_probe.hpp"
#include "probe/process_finder.hpp"
#include "probe/process_memory.hpp"
#include "probe/process_scanner.hpp"
#include "probe/process_table.hpp"
#include "probe/supervisor_cgroups.hpp"

namespace jobperf::probe {

enum class Effort : std::uint8_t {
  routine,   // scans the processes only if their CPU budget allows
  thorough,  // reads everything, and gives a GPU driver time to start
  last,      // reads everything, promptly
};

// Where a probe stands. By default it runs inside the job, and is its process's only probe.
struct Placement {
  int member_pid = 0;       // a process of the job, for a probe that is outside it
  bool paces_scans = true;  // if false, a routine sample scans only where no cgroup can be read
};

// Measures one job on this node: from its cgroup as far as there is one, else from its processes.
// What monitors use is left out.
class NodeProbe {
 public:
  // `root` goes before /proc and /sys.
  explicit NodeProbe(const JobScope& scope, const std::string& root = "", Placement placement = {});

  // After this call, each sample that scans the processes also lists the busiest.
  void list_processes_too() { table_.emplace(); }
  // Keeps up to that many /proc files open, which makes scans cheaper. Each takes 5 kB of kernel memory.
  void keep_process_files(size_t count) { scanner_.keep_files(count); }
  Sample sample(Effort effort);
  // Scans the processes. Rates need a second call.
  NodeDetail detail();
  void forget_detail() { detail_.reset(); }
  // Ended processes leave no trace. So without a cgroup they are also scanned between samples, which is
  // called a glance.
  double next_glance_time() const { return next_glance_time_; }
  void glance_if_due();
  const std::set<std::string>& process_names() const { return scan_.names; }
  // `first` is a thorough sample, which shows what can be read.
  NodeSources describe(const Sample& first) const;
  void note_high_water(double bytes) { process_memory_.note_high_water(bytes); }

  std::vector<int> list_processes();
  const CgroupPlace& place() const { return place_; }
  std::optional<double> memory_limit_bytes() const {
    return job_ ? job_->memory_limit_bytes() : std::nullopt;
  }

 private:
  void scan_processes(Sample& sample);
  void add_cgroup_memory(CgroupMemory memory, Sample& sample);
  double ended_steps_cpu_seconds() const;

  JobScope scope_;
  Placement placement_;
  Procfs procfs_;
  CgroupPlace place_;
  std::unique_ptr<Cgroup> job_;
  std::unique_ptr<Cgroup> own_step_;
  bool cgroup_has_cpu_ = false;
  bool cgroup_has_memory_ = false;
  CgroupPeak peak_;
  SupervisorCgroups supervisors_;
  double supervisor_cpu_seconds_ = 0;

  ProcessFinder finder_;
  ProcessScanner scanner_;
  ProcessMemoryMeter process_memory_;
  std::optional<ProcessTable> table_;
  std::optional<DetailProbe> detail_;
  ProcessScan scan_;
  double next_scan_time_ = 0;
  double next_glance_time_ = std::numeric_limits<double>::infinity();

  GpuProbe gpus_;
};

}  // namespace jobperf::probe
