#include "probe/process_table.hpp"

#include <algorithm>
#include <numeric>

namespace jobperf::probe {

ProcessTable::Reading ProcessTable::read(const ProcessStat& process, double time) const {
  constexpr double shortest_rate_seconds = 0.2;  // CPU time moves in ticks of 10 ms
  Reading reading{{process.pid, process.start_ticks}, time, process.own_cpu_seconds};
  reading.faults_and_resident_bytes = {process.own_faults, process.resident_bytes};
  const auto before = std::ranges::lower_bound(readings_, reading.pid_and_start, {}, &Reading::pid_and_start);
  if (before == readings_.end() || before->pid_and_start != reading.pid_and_start) return reading;
  if (reading.faults_and_resident_bytes == before->faults_and_resident_bytes)
    reading.held_bytes = before->held_bytes;
  if (time - before->time < shortest_rate_seconds) {
    reading.time = before->time;
    reading.cpu_seconds = before->cpu_seconds;
    reading.cores = before->cores;
  } else {
    reading.cores = (reading.cpu_seconds - before->cpu_seconds) / (time - before->time);
  }
  return reading;
}

std::vector<Process> ProcessTable::list(const Procfs& procfs, const std::vector<ProcessStat>& processes,
                                        double time) {
  constexpr std::ptrdiff_t busiest = 24;
  constexpr std::ptrdiff_t largest = 8;
  std::vector<Reading> readings;
  readings.reserve(processes.size());
  for (const auto& process : processes) readings.push_back(read(process, time));

  std::vector<size_t> chosen(processes.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  std::ranges::stable_sort(chosen, std::greater(), [&](size_t index) {
    return std::pair(readings[index].cores.value_or(0), processes[index].own_cpu_seconds);
  });
  if (std::ssize(chosen) > busiest + largest) {
    std::ranges::stable_sort(chosen.begin() + busiest, chosen.end(), std::greater(),
                             [&](size_t index) { return processes[index].resident_bytes; });
    chosen.resize(busiest + largest);
  }

  std::vector<Process> rows;
  rows.reserve(chosen.size());
  for (const size_t index : chosen) {
    const ProcessStat& process = processes[index];
    // Resident pages include mapped files, which the job's memory leaves out.
    auto& held_bytes = readings[index].held_bytes;
    if (!held_bytes)
      held_bytes = procfs.memory(process.pid).value_or(ProcessMemory{process.resident_bytes}).held_bytes;
    rows.push_back({process.pid,
                    process.name,
                    std::string(1, process.state),
                    {readings[index].cores, read_once},
                    process.own_cpu_seconds,
                    *held_bytes,
                    process.threads});
  }
  std::ranges::sort(readings, {}, &Reading::pid_and_start);
  readings_ = std::move(readings);
  return rows;
}

}  // namespace jobperf::probe
