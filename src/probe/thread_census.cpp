#include "probe/thread_census.hpp"

#include <algorithm>
#include <map>

#include "os/system.hpp"

namespace jobperf::probe {

void count_threads(const Procfs& procfs, const std::vector<ProcessStat>& processes, Sample& sample) {
  double readings_left = 512;
  double runnable = 0;
  double waiting = 0;
  std::map<std::vector<int>, double> runnable_by_cpus;
  const auto count = [&](const ProcessStat& thread) {
    if (thread.state == 'D') ++waiting;
    if (thread.state != 'R') return;
    ++runnable;
    ++runnable_by_cpus[os::allowed_cpus(thread.pid)];
  };
  for (const auto& process : processes) {
    if (process.threads <= 1 || process.threads > readings_left) {
      count(process);
      continue;
    }
    readings_left -= process.threads;
    std::ranges::for_each(procfs.threads(process.pid), count);
  }

  double crowded = 0;
  for (const auto& [cpus, threads] : runnable_by_cpus) {
    if (!cpus.empty()) crowded += std::max(0.0, threads - static_cast<double>(cpus.size()));
  }
  sample.values[Metric::runnable_threads] = runnable;
  sample.values[Metric::crowded_threads] = crowded;
  sample.values[Metric::io_waiting_threads] = waiting;
}

}  // namespace jobperf::probe
