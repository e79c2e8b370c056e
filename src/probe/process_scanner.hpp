#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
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
  std::optional<ProcessIo> io;
  std::set<std::string> names;
  double monitor_memory_bytes = 0;  // of monitors that run inside the job, with what they have started
};

// Reads a job's processes, and remembers what those that have ended had used.
class ProcessScanner {
 public:
  ProcessScanner(Procfs procfs, JobScope scope);

  ProcessScan scan(std::vector<int> pids);
  // Reads again just the few monitors that the last scan found.
  double monitor_cpu_seconds();

 private:
  std::vector<ProcessStat> read_parents_first(std::vector<int> pids);
  ProcessIo io_of(const ProcessStat& process) const;

  Procfs procfs_;
  JobScope scope_;
  std::map<int, std::int64_t> start_ticks_;
  ProcessLedger cpu_;
  ProcessLedger read_;
  ProcessLedger written_;
  std::vector<int> monitors_;  // parents first
  ProcessLedger monitor_cpu_;
  bool kernel_counts_io_ = !procfs_.own_file("io").empty();
  ProcessScan before_start_;
};

}  // namespace jobperf::probe
