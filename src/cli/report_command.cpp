#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"

namespace jobperf::cli {

int report_command(const Arguments& arguments) {
  give_way_to_the_job();
  Output output(arguments, STDOUT_FILENO);
  const std::unique_ptr<Scheduler> scheduler =
      arguments.job.empty() ? require_scheduler(arguments.scheduler) : detect_scheduler(arguments.scheduler);
  const auto id = scheduler ? choose_job(arguments, *scheduler, output) : arguments.job;
  if (!id) return 0;
  // It outlives the session, whose samplers it hears.
  std::unique_ptr<store::Recorder> recorder;
  JobSession session(session_options(arguments), scheduler.get());
  session.read_recordings(*id);
  recorder = recorder_if_asked(arguments);
  if (recorder) recorder->follows(*id);
  session.look(*id, {.interval_seconds = arguments.rate_seconds,
                     .wants_running_steps = arguments.text.steps,
                     .wants_all_details = arguments.text.processes,
                     .listeners = listeners_of({recorder.get()})});
  output.show(session.report(output.overview_points()));
  return 0;
}

}  // namespace jobperf::cli
