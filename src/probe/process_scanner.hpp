#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/sampler_options.hpp"
#include "probe/process_ledger.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

struct ProcessScan {
  std::vector<int> workers;  // the job's own living processes: no supervisor, no monitor
  std::vector<ProcessStat> worker_stats;
  double threads = 0;
  double cpu_seconds = 0;
  double system_seconds = 0;  // the kernel's part of that
  double faults = 0;
  // A process has ended, or can end, without passing its counts on to another of the job's.
  bool may_have_lost_counts = false;
  std::optional<ProcessIo> io;
  std::set<std::string> names;
};

// Reads a job's processes, and remembers what those that have ended had used.
class ProcessScanner {
 public:
  ProcessScanner(Procfs procfs, JobScope scope);

  // After this call, up to that many /proc files stay open between scans.
  void keep_files(size_t count) { most_kept_processes_ = count / 2; }
  ProcessScan scan(const std::vector<int>& pids);
  // Reads again just the few monitors that the last scan found.
  double monitor_cpu_seconds() {
    return batch_parent_cpu_seconds_ + (has_seen_monitors_ ? read_monitors() : 0);
  }
  // With what they have started.
  double monitor_memory_bytes() const;

 private:
  struct Known {
    int pid = 0;
    std::int64_t start_ticks = std::numeric_limits<std::int64_t>::max();  // until it has been read
    os::Fd stat;
    os::Fd io;
    std::optional<ProcessStat> last_stat;
    ProcessIo last_io;
    double read_time = 0;
    std::optional<double> cpu_seconds_before;  // just before that reading, if it was asleep at the one before
  };

  void follow(std::vector<int> pids);
  std::vector<Known*> parents_first();
  void read(Known& process, double time);
  std::vector<Known*> read_processes(const std::vector<int>& pids);
  void note_batch_parent(const ProcessStat& process);
  double read_monitors();
  ProcessIo io_of(Known& process) const;

  Procfs procfs_;
  JobScope scope_;
  size_t most_kept_processes_ = 0;
  std::vector<Known> known_;  // in the order of their pids
  int full_scans_left_ = 0;
  ProcessLedger cpu_;
  ProcessLedger system_;
  ProcessLedger faults_;
  std::array<ProcessLedger, io_counters.size()> io_;
  std::vector<ProcessStat> monitors_;  // parents first
  bool has_seen_monitors_ = false;
  ProcessLedger monitor_cpu_;
  double batch_parent_cpu_seconds_ = 0;
  bool kernel_counts_io_ = !procfs_.own_file("io").empty();
  ProcessScan before_start_;
};

}  // namespace jobperf::probe
