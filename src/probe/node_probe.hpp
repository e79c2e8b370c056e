#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/sample.hpp"
#include "model/sampler_options.hpp"
#include "probe/activity_probe.hpp"
#include "probe/cgroup.hpp"
#include "probe/cgroup_meter.hpp"
#include "probe/cpu_budget.hpp"
#include "probe/detail_probe.hpp"
#include "probe/gpu/gpu_probe.hpp"
#include "probe/gpu/managed_memory.hpp"
#include "probe/java_heaps.hpp"
#include "probe/mapped_files.hpp"
#include "probe/node_growth.hpp"
#include "probe/process_finder.hpp"
#include "probe/process_memory.hpp"
#include "probe/process_scanner.hpp"
#include "probe/process_table.hpp"
#include "probe/program_ledger.hpp"
#include "probe/supervisor_cgroups.hpp"

namespace jobperf::probe {

enum class Effort : std::uint8_t {
  routine,   // scans the processes only if their CPU budget allows
  thorough,  // reads everything, and gives a GPU driver time to start
  last,      // reads everything, promptly
  hurried,   // the last one too, when there may be only a millisecond left: it reads just the totals
};

inline constexpr double glance_seconds = 0.2;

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
  // After this call, each scan also adds the processes up by their names.
  void count_programs() { programs_.emplace(); }
  // Those that have changed much since they were last told, or with `all` at all.
  std::optional<ProgramList> program_news(bool all) {
    return programs_ ? programs_->take_news(all) : std::nullopt;
  }
  // Keeps up to that many /proc files open, which makes scans cheaper. Each takes 5 kB of kernel memory.
  void keep_process_files(size_t count) { scanner_.keep_files(count); }
  Sample sample(Effort effort);
  // Scans the processes. Rates need a second call.
  NodeDetail detail();
  // These two are for a look, between samples.
  Census census();
  std::vector<GpuSample> read_gpus();
  void forget_detail() { detail_.reset(); }
  // A look at the memory between two samples, which the next sample takes in. It should come every
  // glance_seconds.
  void glance();
  // Empty unless the glances have found a peak or a bound that lies above the last that was told by
  // more than that share, and that many bytes.
  std::optional<Sample> peak_news(double least_share, double least_bytes);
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
  CpuBudget* budget_for_a_scan(double time);
  std::optional<double> cgroup_cpu_seconds();
  bool programs_need_a_scan(double time);
  void scan_processes();
  void read_monitors_memory();
  void add_programs(double time);
  void add_scan(Sample& sample);
  void add_io(Sample& sample) const;
  void add_what_scans_have_met(Sample& sample) const;
  void add_cgroup_memory(const CgroupMemory& memory, double time);
  double oldest_process_seconds() const;
  double ended_steps_cpu_seconds() const;

  JobScope scope_;
  Placement placement_;
  Procfs procfs_;
  CgroupPlace place_;
  std::unique_ptr<Cgroup> job_;
  std::unique_ptr<Cgroup> own_step_;
  bool cgroup_has_cpu_ = false;
  bool cgroup_has_memory_ = false;
  std::optional<CgroupMemoryMeter> cgroup_memory_;
  SupervisorCgroups supervisors_;
  double supervisor_cpu_seconds_ = 0;

  ProcessFinder finder_;
  ProcessScanner scanner_;
  ProcessMemoryMeter process_memory_;
  MappedFiles mapped_files_;
  JavaHeaps java_heaps_;
  std::optional<ProcessTable> table_;
  std::optional<ProgramLedger> programs_;
  std::optional<DetailProbe> detail_;
  ProcessScan scan_;
  double monitor_memory_bytes_ = 0;
  double next_scan_time_ = 0;
  double census_time_ = 0;
  CpuBudget glance_budget_;
  CpuBudget growth_budget_;
  NodeGrowth node_growth_;
  bool has_untold_scan_ = false;
  double scanned_faults_ = 0;  // the cgroup's count at the last scan
  double sigchld_ignorers_ = 0;
  double told_peak_bytes_ = 0;
  double told_upper_bytes_ = 0;

  GpuProbe gpus_;
  ManagedMemory managed_memory_;
};

}  // namespace jobperf::probe
