#include "scheduler/cancellation.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "scheduler/pbs/client.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf {
namespace {

// The raw id of an array's last task would name the whole array. With the filters, Slurm itself spares a job
// that is no longer that user's running one.
os::Captured ask_slurm_to_cancel(const Job& job, const SchedulerOptions& options) {
  os::Command command =
      slurm::Client(options).command({"scancel", "--user=" + job.user, "--state=RUNNING", job.id});
  std::erase_if(command.environment, [](const std::string& entry) { return entry.starts_with("SCANCEL_"); });
  return os::capture({command}, options.timeout_seconds).front();
}

}  // namespace

// The command's status tells little: it is 0 where a filter spares the job, and a slow controller may act
// after a time-out. So the job's state decides.
void cancel_job(const Job& job, Scheduler& scheduler) {
  constexpr int most_questions = 5;
  const SchedulerOptions options;
  const os::Captured answer =
      job.engine == "pbs" ? pbs::Client(options).ask({"qdel", job.id}) : ask_slurm_to_cancel(job, options);
  const auto is_ending = [&](const Job& now) {
    return now.raw_id == job.raw_id && (now.has_ended() || now.state == "COMPLETING");
  };
  for (int questions = 0; questions < most_questions; ++questions) {
    os::wait_readable({}, questions);
    try {
      if (std::ranges::any_of(scheduler.find(job.id).jobs, is_ending)) return;
    } catch (const Error& error) {
      if (answer.succeeded()) return;  // PBS may forget a job as it ends
      throw Error("Job " + job.id + " may or may not have been cancelled. " + error.what());
    }
  }
  const std::string said(last_line(answer.errors));
  throw Error("Job " + job.id + " was not cancelled" + (said.empty() ? "." : ": " + said));
}

}  // namespace jobperf
