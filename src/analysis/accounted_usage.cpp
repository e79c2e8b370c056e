#include "analysis/accounted_usage.hpp"

#include <algorithm>

#include "analysis/memory_sweep.hpp"

namespace jobperf {
namespace {

// Why the steps' figures cannot stand for the job's; empty if they can.
std::string why_unaccounted(const Job& job, const Figure& walltime_seconds) {
  if (!job.has_started()) return walltime_seconds.reason();
  if (job.accounting_lags) return "the scheduler's accounting has not caught up yet";
  if (job.has_ended()) return "";
  const auto unknown =
      std::ranges::find_if(job.steps, [](const Step& step) { return !step.end_time && !step.cpu_seconds; });
  if (unknown != job.steps.end()) return unknown->cpu_seconds.reason();
  return job.steps.empty() ? "the scheduler accounts for a job's use only when its steps end" : "";
}

}  // namespace

Figure accounted_cpu_seconds(const Job& job) {
  Figure seconds;
  for (const auto& step : job.steps) seconds.add(step.cpu_seconds);
  seconds.raise_to(job.cpu_seconds);
  return seconds;
}

Usage accounted_usage(const Job& job, const Figure& walltime_seconds) {
  const std::string obstacle = why_unaccounted(job, walltime_seconds);
  const Absent no_steps{job.cpu_seconds ? "accounting lists no steps" : job.cpu_seconds.reason()};
  const Absent unknown = obstacle.empty() ? no_steps : Absent{obstacle};
  const Absent not_sampled{job.is_running() ? "no node is being sampled" : "the job is not running"};
  Usage used{.walltime_seconds = walltime_seconds, .cores_now = not_sampled, .memory_bytes = not_sampled};

  if (!obstacle.empty() || job.steps.empty()) {
    for (Figure* figure : {&used.cpu_seconds, &used.memory_peak_bytes, &used.memory_peak_lower_bytes,
                           &used.memory_peak_upper_bytes, &used.read_bytes, &used.written_bytes,
                           &used.largest_step_bytes, &used.largest_task_sweep_bytes}) {
      *figure = unknown;
    }
  }
  used.oom_kills = Absent{"accounting does not count them"};
  if (!obstacle.empty()) return used;

  used.cpu_seconds = accounted_cpu_seconds(job);
  for (const auto& step : job.steps) {
    used.memory_peak_lower_bytes.raise_to(step.largest_task_bytes);
    used.largest_step_bytes.raise_to(largest_task_times_tasks(step));
    used.read_bytes.add(step.read_bytes);
    used.written_bytes.add(step.written_bytes);
  }
  used.memory_peak_bytes.raise_to(sweep_memory(job.steps, step_peak));
  used.largest_task_sweep_bytes.raise_to(sweep_memory(job.steps, largest_task_times_tasks));
  // An ended step's figure adds up its tasks' peaks, so it is itself the upper estimate.
  used.memory_peak_upper_bytes = job.has_ended() ? used.memory_peak_bytes : used.largest_task_sweep_bytes;
  return used;
}

Figure mean_cores(const Figure& cpu_seconds, const Figure& walltime_seconds) {
  if (cpu_seconds && walltime_seconds.value_or(1) == 0) return Absent{"the job ran for less than a second"};
  return ratio(cpu_seconds, walltime_seconds);
}

}  // namespace jobperf
