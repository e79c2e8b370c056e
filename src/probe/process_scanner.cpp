#include "probe/process_scanner.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace jobperf::probe {

ProcessScanner::ProcessScanner(Procfs procfs, JobScope scope)
    : procfs_(std::move(procfs)), scope_(std::move(scope)) {
  // The counts of reaped children survive exec, so the root may hold those of the shell that it replaced.
  if (scope_.root_pid != 0) before_start_ = scan({scope_.root_pid});
}

// A child read before its parent could be reaped in between, and count in both.
std::vector<ProcessStat> ProcessScanner::read_parents_first(std::vector<int> pids) {
  std::ranges::sort(pids, {}, [&](int pid) {
    const auto known = start_ticks_.find(pid);
    return std::pair(known == start_ticks_.end() ? std::numeric_limits<std::int64_t>::max() : known->second,
                     pid);
  });
  std::vector<ProcessStat> processes;
  start_ticks_.clear();
  for (const int pid : pids) {
    if (auto process = procfs_.stat(pid)) {
      start_ticks_[pid] = process->start_ticks;
      processes.push_back(std::move(*process));
    }
  }
  return processes;
}

ProcessIo ProcessScanner::io_of(const ProcessStat& process) const {
  const auto all = procfs_.io(process.pid).value_or(ProcessIo{});
  if (process.pid != scope_.root_pid) return all;
  const auto own = procfs_.threads_io(process.pid);
  return {std::max(0.0, all.read_bytes - own.read_bytes),
          std::max(0.0, all.written_bytes - own.written_bytes)};
}

ProcessScan ProcessScanner::scan(std::vector<int> pids) {
  ProcessScan result;
  std::vector<ProcessLedger::Reading> cpu;
  std::vector<ProcessLedger::Reading> read;
  std::vector<ProcessLedger::Reading> written;
  monitors_.clear();
  for (const auto& process : read_parents_first(std::move(pids))) {
    const auto reading = [&](double own, double with_children) {
      return ProcessLedger::Reading{process.pid, process.start_ticks, process.parent, own, with_children};
    };
    if (scope_.root_pid == 0 &&
        (std::ranges::count(monitors_, process.parent) > 0 || procfs_.is_monitor(process))) {
      monitors_.push_back(process.pid);
      result.monitor_memory_bytes += procfs_.memory(process.pid).value_or(ProcessMemory{}).held_bytes;
      continue;
    }

    // A supervisor is no part of the job, but holds the counts of the tasks that it has reaped.
    const bool supervises = process.pid == scope_.root_pid || process.name == scope_.supervisor_name;
    cpu.push_back(reading(supervises ? 0 : process.own_cpu_seconds, process.children_cpu_seconds));
    const auto io = io_of(process);
    read.push_back(reading(0, io.read_bytes));
    written.push_back(reading(0, io.written_bytes));
    if (!supervises && process.state != 'Z') {
      result.workers.push_back(process.pid);
      result.worker_stats.push_back(process);
      result.names.insert(process.name);
      result.threads += process.threads;
    }
  }

  result.cpu_seconds = cpu_.update(cpu) - before_start_.cpu_seconds;
  if (kernel_counts_io_) {
    const auto before = before_start_.io.value_or(ProcessIo{});
    result.io = {read_.update(read) - before.read_bytes, written_.update(written) - before.written_bytes};
  }
  return result;
}

double ProcessScanner::monitor_cpu_seconds() {
  std::vector<ProcessLedger::Reading> readings;
  for (const int pid : monitors_) {
    const auto process = procfs_.stat(pid);
    if (process && process->start_ticks == start_ticks_[pid]) {
      readings.push_back({pid, process->start_ticks, process->parent, process->own_cpu_seconds,
                          process->children_cpu_seconds});
    }
  }
  return monitor_cpu_.update(readings);
}

}  // namespace jobperf::probe
