#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/sampler_options.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

namespace jobperf::probe {

struct ProcessStat {
  int pid = 0;
  int parent = 0;
  int session = 0;
  std::string name;
  char state = '?';
  bool has_terminal = false;
  bool is_forked_copy = false;  // it has not run a program of its own, so it may share its parent's pages
  double own_cpu_seconds = 0;
  double children_cpu_seconds = 0;  // of those it has reaped
  double threads = 0;
  double resident_bytes = 0;
  std::int64_t start_ticks = 0;  // tells apart two processes with one pid
  double own_faults = 0;
  double children_faults = 0;
  bool ignores_sigchld = false;  // the kernel then drops the counts of its children
  // The kernel's part of the two CPU times.
  double own_system_seconds = 0;
  double children_system_seconds = 0;
};

struct ProcessMemory {
  double held_bytes = 0;  // anonymous and shared, in full even where another process holds them too
  double mapped_file_bytes = 0;
  double high_water_bytes = 0;  // of those two together
  double swap_bytes = 0;
  double shared_bytes = 0;  // the part of held_bytes that is shared memory
};

// These include the counts of the children that the process has reaped.
struct ProcessIo {
  double read_bytes = 0;
  double written_bytes = 0;
  // These leave out pipes, sockets and what was in the cache, and include mapped files.
  double storage_read_bytes = 0;
  double storage_written_bytes = 0;
};

inline constexpr std::array io_counters{&ProcessIo::read_bytes, &ProcessIo::written_bytes,
                                        &ProcessIo::storage_read_bytes, &ProcessIo::storage_written_bytes};

std::optional<ProcessStat> parse_process_stat(std::string_view text);

// On the same clock as `boot_time`.
double start_time_of(const ProcessStat& process, double boot_time = os::boot_time());

// Reads /proc below a root folder. A process can vanish at any time, so every answer may be empty.
class Procfs {
 public:
  explicit Procfs(const std::string& root = "") : folder_(root + "/proc/") {}

  std::vector<int> pids() const;
  std::vector<int> children(int pid) const;
  std::optional<ProcessStat> stat(int pid) const;
  // `stat` rounds user and system time down to a tick each, which is much of what a small process uses. This
  // gives the process's own time exactly, and its children's to within a tick.
  ProcessStat with_unrounded_cpu(ProcessStat process) const;
  // Its own CPU time to the nanosecond, for a small part of the cost of `stat`.
  std::optional<double> exact_cpu_seconds(int pid) const;
  std::vector<ProcessStat> threads(int pid) const;
  std::optional<std::int64_t> real_uid(int pid) const;
  std::optional<ProcessMemory> memory(int pid) const;
  // Held memory with each page divided among its sharers. The kernel walks every page to answer.
  std::optional<double> proportional_bytes(int pid) const;
  std::optional<ProcessIo> io(int pid) const;
  // The I/O of its living threads alone, without that of reaped children.
  ProcessIo threads_io(int pid) const;
  // These keep the file open for the next call, which saves two thirds of the cost.
  std::optional<ProcessStat> stat(int pid, os::Fd& kept) const;
  std::optional<ProcessIo> io(int pid, os::Fd& kept) const;
  bool has_environment_entry(int pid, const std::string& entry) const;
  std::optional<std::string> variable(int pid, const std::string& name) const;

  // The name of the pipe behind a descriptor; empty if it is none.
  std::string pipe(int pid, int descriptor) const;

  // Whether it is another jobperf that only watches. What `run`, `why` or `attach` starts is the job's own
  // work.
  bool is_monitor(const ProcessStat& process) const;
  // Whether it is the scheduler's daemon for a step, of any job.
  bool is_supervisor(const ProcessStat& process, const JobScope& scope) const;
  // False in the middle of an exec, and once it has exited. One that is stuck is taken to have it.
  bool has_command_line(int pid) const;

  std::string path(int pid, std::string_view name) const;
  // Empty if it cannot be read.
  std::string file(int pid, std::string_view name) const;
  std::string own_file(std::string_view name) const;
  std::string system_file(std::string_view name) const;

 private:
  std::string_view record(int pid, std::string_view name, os::Fd& kept, os::RecordBuffer& buffer) const;

  std::string folder_;
  mutable std::optional<std::string> own_name_;
};

}  // namespace jobperf::probe
