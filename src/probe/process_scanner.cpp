#include "probe/process_scanner.hpp"

#include <algorithm>
#include <utility>

namespace jobperf::probe {
namespace {

// The children of a process that ends get a new parent without running, and a ledger gives its parent two
// scans to show its counts.
constexpr int full_scans_after_a_change = 2;

}  // namespace

ProcessScanner::ProcessScanner(Procfs procfs, JobScope scope)
    : procfs_(std::move(procfs)), scope_(std::move(scope)) {
  // The counts of reaped children survive exec, so the first process may carry those of the shell that it
  // replaced.
  if (scope_.root_pid != 0) before_start_ = scan({scope_.root_pid});
}

void ProcessScanner::follow(std::vector<int> pids) {
  std::ranges::sort(pids);
  if (std::ranges::equal(pids, known_, {}, {}, &Known::pid)) return;
  full_scans_left_ = full_scans_after_a_change;
  std::vector<Known> known;
  known.reserve(pids.size());
  for (const int pid : pids) {
    const auto old = std::ranges::lower_bound(known_, pid, {}, &Known::pid);
    known.push_back(old != known_.end() && old->pid == pid ? std::move(*old) : Known{pid});
  }
  known_ = std::move(known);
}

// Parents are read first. A child that is read before its parent could be reaped in between, and count twice.
std::vector<ProcessScanner::Known*> ProcessScanner::parents_first() {
  std::vector<Known*> order;
  order.reserve(known_.size());
  for (Known& process : known_) order.push_back(&process);
  std::ranges::stable_sort(order, {}, &Known::start_ticks);
  return order;
}

ProcessIo ProcessScanner::io_of(Known& process) const {
  auto io = procfs_.io(process.pid, process.io).value_or(ProcessIo{});
  if (process.pid != scope_.root_pid) return io;
  const auto own = procfs_.threads_io(process.pid);
  for (const auto counter : io_counters) io.*counter = std::max(0.0, io.*counter - own.*counter);
  return io;
}

// A process that has not run since its last reading has the same counts. Only the kernel can have taken some
// of its pages away.
void ProcessScanner::read(Known& process, double time) {
  constexpr double longest_unread_seconds = 10;
  const char state = process.last_stat ? process.last_stat->state : '?';
  const auto cpu_seconds =
      state == 'S' && full_scans_left_ == 0 ? procfs_.exact_cpu_seconds(process.pid) : std::nullopt;
  if (cpu_seconds && cpu_seconds == process.cpu_seconds_before &&
      time < process.read_time + longest_unread_seconds)
    return;
  process.cpu_seconds_before = cpu_seconds;
  process.read_time = time;
  const auto before = std::exchange(process.last_stat, procfs_.stat(process.pid, process.stat));
  const auto& now = process.last_stat;
  if (before && (!now || now->start_ticks != before->start_ticks || (now->state == 'Z' && state != 'Z')))
    full_scans_left_ = full_scans_after_a_change;
  process.start_ticks = now ? now->start_ticks : Known().start_ticks;
  if (now) process.last_io = io_of(process);
}

// Returns those that are still there, parents first.
std::vector<ProcessScanner::Known*> ProcessScanner::read_processes(const std::vector<int>& pids) {
  const double time = os::now();
  follow(pids);
  std::vector<Known*> present;
  present.reserve(known_.size());
  for (Known* known : parents_first()) {
    read(*known, time);
    if (known->last_stat) present.push_back(known);
    if (known->last_stat && present.size() <= most_kept_processes_) continue;
    known->stat = {};
    known->io = {};
  }
  if (full_scans_left_ > 0) --full_scans_left_;
  return present;
}

ProcessScan ProcessScanner::scan(const std::vector<int>& pids) {
  ProcessScan result;
  std::vector<ProcessLedger::Reading> cpu;
  std::vector<ProcessLedger::Reading> system;
  std::vector<ProcessLedger::Reading> faults;
  std::array<std::vector<ProcessLedger::Reading>, io_counters.size()> io_readings;
  for (auto* readings : {&cpu, &system, &faults}) readings->reserve(pids.size());
  for (auto& readings : io_readings) readings.reserve(pids.size());
  result.worker_stats.reserve(pids.size());
  monitors_.clear();
  for (const Known* known : read_processes(pids)) {
    const ProcessStat& process = known->last_stat.value();
    const ProcessIo& io = known->last_io;
    const auto reading = [&](double own, double with_children) {
      return ProcessLedger::Reading{process.pid, process.start_ticks, process.parent, own, with_children};
    };
    if (scope_.root_pid == 0 && scope_.trusts_names &&
        (std::ranges::count(monitors_, process.parent, &ProcessStat::pid) > 0 ||
         procfs_.is_monitor(process))) {
      monitors_.push_back(process);
      has_seen_monitors_ = true;
      continue;
    }

    // A supervisor is no part of the job, but holds the counts of the tasks that it has reaped.
    const bool is_batch_parent = scope_.trusts_names && process.name == batch_parent_name;
    const bool supervises =
        process.pid == scope_.root_pid || procfs_.is_supervisor(process, scope_) || is_batch_parent;
    if (is_batch_parent) note_batch_parent(process);
    cpu.push_back(reading(supervises ? 0 : process.own_cpu_seconds, process.children_cpu_seconds));
    system.push_back(reading(supervises ? 0 : process.own_system_seconds, process.children_system_seconds));
    faults.push_back(reading(supervises ? 0 : process.own_faults, process.children_faults));
    for (size_t counter = 0; counter < io_counters.size(); ++counter)
      io_readings.at(counter).push_back(reading(0, io.*io_counters.at(counter)));
    if (!supervises && process.state != 'Z') {
      result.workers.push_back(process.pid);
      result.worker_stats.push_back(process);
      result.names.insert(process.name);
      result.threads += process.threads;
      result.may_have_lost_counts = result.may_have_lost_counts || process.ignores_sigchld;
    }
  }

  result.cpu_seconds = cpu_.update(cpu) - before_start_.cpu_seconds;
  result.system_seconds = system_.update(system) - before_start_.system_seconds;
  const double unreaped_faults = faults_.unreaped();
  result.faults = faults_.update(faults) - before_start_.faults;
  result.may_have_lost_counts = result.may_have_lost_counts || faults_.unreaped() > unreaped_faults;
  if (!kernel_counts_io_) return result;
  ProcessIo& total = result.io.emplace(before_start_.io.value_or(ProcessIo{}));
  for (size_t counter = 0; counter < io_counters.size(); ++counter) {
    double& bytes = total.*io_counters.at(counter);
    bytes = io_.at(counter).update(io_readings.at(counter)) - bytes;
  }
  return result;
}

// CPU time survives exec, so what exceeds the cost of a start was the work of the program that it replaced.
void ProcessScanner::note_batch_parent(const ProcessStat& process) {
  constexpr double longest_start_seconds = 0.05;
  batch_parent_cpu_seconds_ = std::clamp(procfs_.with_unrounded_cpu(process).own_cpu_seconds,
                                         batch_parent_cpu_seconds_, longest_start_seconds);
}

double ProcessScanner::monitor_memory_bytes() const {
  double bytes = 0;
  for (const auto& monitor : monitors_)
    bytes += procfs_.memory(monitor.pid).value_or(ProcessMemory{}).held_bytes;
  return bytes;
}

double ProcessScanner::read_monitors() {
  std::vector<ProcessLedger::Reading> readings;
  for (const auto& monitor : monitors_) {
    const auto process = procfs_.stat(monitor.pid);
    if (!process || process->start_ticks != monitor.start_ticks) continue;
    const ProcessStat exact = procfs_.with_unrounded_cpu(*process);
    readings.push_back(
        {exact.pid, exact.start_ticks, exact.parent, exact.own_cpu_seconds, exact.children_cpu_seconds});
  }
  return monitor_cpu_.update(readings);
}

}  // namespace jobperf::probe
