#include "scheduler/script_ending.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cmath>

namespace jobperf {
namespace {

// The scheduler counts whole seconds, and leaves out the time that the job was suspended.
double run_seconds(const Job& job, double end_time) {
  constexpr double rounding_seconds = 2;
  const double since_start = end_time - job.start_time.value_or(end_time);
  const double counted = job.elapsed_seconds.value_or(since_start) + end_time - job.observed_time;
  return std::max(0.0, std::abs(counted - since_start) < rounding_seconds ? since_start : counted);
}

std::string state_after(const Job& job, const ScriptEnding& ending, bool was_ended_from_outside) {
  // PBS starts its clock a moment before the script.
  constexpr double clock_gap_seconds = 1;
  const bool is_out_of_time = job.has_time_limit() && job.elapsed_seconds.value_or(0) + clock_gap_seconds >=
                                                          *job.requested.walltime_seconds;
  if (was_ended_from_outside) return is_out_of_time ? "TIMEOUT" : "CANCELLED";
  // Slurm marks a job for any such kill, and PBS only one that has failed.
  if (ending.had_memory_kill && (job.engine == "slurm" || ending.wait_status != 0)) return "OUT_OF_MEMORY";
  return ending.wait_status == 0 ? "COMPLETED" : "FAILED";
}

Job ended_part(Job job, const JobSet* latest, const ScriptEnding& ending) {
  bool was_requeued = false;
  if (latest != nullptr) {
    const auto now = std::ranges::find(latest->jobs, job.key(), &Job::key);
    was_requeued = now == latest->jobs.end();
    if (!was_requeued && (now->is_running() || now->has_ended())) job = *now;
  }
  if (!job.has_ended()) {
    job.elapsed_seconds = run_seconds(job, ending.time);
    job.end_time = job.observed_time = ending.time;
    job.state =
        was_requeued ? "REQUEUED" : state_after(job, ending, ending.got_sigterm && is_being_ended(latest));
  }
  job.exit_code = job.exit_signal = std::nullopt;
  if (const auto status = ending.wait_status) {
    job.exit_code = WIFEXITED(*status) ? WEXITSTATUS(*status) : 0;
    job.exit_signal = WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
  }
  for (auto& step : job.steps) {
    if (step.end_time) continue;
    step.end_time = job.end_time;
    step.state = step.spans_job ? job.state : "UNKNOWN";
  }
  return job;
}

}  // namespace

// PBS says that a job runs until its last process has gone. There, SIGTERM always ends the login shell, and
// with it the job.
bool is_being_ended(const JobSet* latest) {
  return latest == nullptr || std::ranges::none_of(latest->jobs, [](const Job& job) {
           return job.is_running() && job.engine == "slurm";
         });
}

JobSet with_script_ending(const JobSet& running, const JobSet* latest, const ScriptEnding& ending) {
  JobSet ended{.id = running.id, .kind = running.kind};
  for (const auto& job : running.jobs) ended.jobs.push_back(ended_part(job, latest, ending));
  return ended;
}

}  // namespace jobperf
