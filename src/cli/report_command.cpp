#include <unistd.h>

#include "cli/archive.hpp"
#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "collect/monitor.hpp"

namespace jobperf::cli {

int report_command(const Arguments& arguments) {
  constexpr double accounting_lag_seconds = 4;
  Output output(arguments, STDOUT_FILENO);
  std::unique_ptr<Scheduler> scheduler =
      arguments.job.empty() ? require_scheduler(arguments.scheduler) : detect_scheduler(arguments.scheduler);
  const auto id = scheduler ? choose_job(arguments, *scheduler, output) : arguments.job;
  if (!id) return 0;

  const Archive archive = Archive::look_up(arguments, *id);
  const auto recorder = start_recorder(arguments);
  JobSet jobs;
  Timelines timelines;
  try {
    if (!scheduler) scheduler = require_scheduler(arguments.scheduler);
    Monitor monitor(*scheduler, *id,
                    {.interval_seconds = arguments.rate_seconds,
                     .wants_running_steps = arguments.text.steps,
                     .listeners = listeners_of({recorder.get()}),
                     .past = [&](const Job& job) { return archive.past(job); }});
    monitor.refresh();
    if (!monitor.is_running()) monitor.await_ending(accounting_lag_seconds);
    jobs = monitor.jobs();
    timelines = monitor.timelines();
    archive.complete(jobs, scheduler.get());
  } catch (const Error& error) {
    if (archive.recordings().empty()) throw;
    jobs = archive.jobs();
    for (auto& job : jobs.jobs) {
      if (scheduler && job.engine != "local")
        job.notes.push_back(std::string("This is from the recording alone. ") + error.what());
    }
  }
  output.show(archive.report(jobs, std::move(timelines), output.overview_points()));
  return 0;
}

}  // namespace jobperf::cli
