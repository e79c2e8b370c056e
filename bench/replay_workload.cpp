// Gives each task of one workload the request that the tasks before it have earned.
//
// It reads how many tasks are history, and then each task's peak bytes, seconds and preset bytes. For each
// later task it prints the bytes and seconds that it would have asked for. A killed task is retried with
// twice as much.

#include <cmath>
#include <deque>
#include <iostream>

#include "session/workload_advice.hpp"
#include "support/measured_run.hpp"

namespace jobperf {
namespace {

void replay() {
  constexpr double preset_seconds = 7 * 86400;
  std::deque<Report> reports;
  std::vector<const Report*> jobs;
  const auto add = [&](MeasuredRun run) {
    run.id = std::to_string(jobs.size() + 1);
    run.start_time = preset_seconds * static_cast<double>(jobs.size());
    jobs.push_back(&reports.emplace_back(run.report()));
  };
  size_t history = 0;
  std::cin >> history;
  MeasuredRun task{.asked_seconds = preset_seconds};
  for (size_t count = 0; std::cin >> task.peak_bytes >> task.seconds >> task.asked_bytes; ++count) {
    task.name = "nf-PROCESS_(" + std::to_string(count) + ")";
    task.seconds = std::max(1.0, std::ceil(task.seconds));
    if (count >= history) {
      const WorkloadAdvice advice = advise_workload(jobs, {});
      const Resources& totals = advice.suggestion.value().directives.totals;
      if (advice.sets_memory) task.asked_bytes = *totals.memory_bytes;
      std::cout << std::llround(task.asked_bytes) << ' '
                << std::llround(advice.sets_time ? *totals.walltime_seconds : preset_seconds) << '\n';
    }
    while (task.asked_bytes < task.peak_bytes) {
      MeasuredRun killed = task;
      killed.state = "OUT_OF_MEMORY";
      killed.peak_bytes = task.asked_bytes;
      add(killed);
      task.asked_bytes *= 2;
    }
    add(task);
  }
}

}  // namespace
}  // namespace jobperf

int main() {
  try {
    jobperf::replay();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
