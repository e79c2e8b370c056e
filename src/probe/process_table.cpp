#include "probe/process_table.hpp"

#include <algorithm>

namespace jobperf::probe {

std::vector<Process> ProcessTable::list(const Procfs& procfs, const std::vector<ProcessStat>& processes,
                                        double time) {
  constexpr std::ptrdiff_t busiest = 24;
  constexpr std::ptrdiff_t largest = 8;
  constexpr double shortest_rate_seconds = 0.2;  // CPU time moves in ticks of 10 ms
  std::vector<Process> rows;
  decltype(readings_) readings;
  for (const auto& process : processes) {
    const std::pair key(process.pid, process.start_ticks);
    Reading reading{time, process.own_cpu_seconds};
    if (const auto known = readings_.find(key); known != readings_.end()) {
      const Reading& before = known->second;
      reading.cores = (reading.cpu_seconds - before.cpu_seconds) / (time - before.time);
      if (time - before.time < shortest_rate_seconds) reading = before;
    }
    readings.emplace(key, reading);
    rows.push_back({process.pid,
                    process.name,
                    std::string(1, process.state),
                    {reading.cores, "it has not been read twice yet"},
                    process.own_cpu_seconds,
                    process.resident_bytes,
                    process.threads});
  }
  readings_ = std::move(readings);

  std::ranges::stable_sort(rows, std::greater(), [](const Process& row) {
    return std::pair(row.cores.value_or(0), row.cpu_seconds);
  });
  if (std::ssize(rows) > busiest + largest) {
    std::ranges::stable_sort(rows.begin() + busiest, rows.end(), std::greater(), &Process::memory_bytes);
    rows.resize(busiest + largest);
  }
  // Resident pages include mapped files, which the job's memory leaves out.
  for (auto& row : rows)
    row.memory_bytes = procfs.memory(row.pid).value_or(ProcessMemory{row.memory_bytes}).held_bytes;
  return rows;
}

}  // namespace jobperf::probe
