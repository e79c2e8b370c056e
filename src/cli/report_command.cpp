#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "collect/monitor.hpp"
#include "os/clock.hpp"
#include "view/seff.hpp"

namespace jobperf::cli {

int report_command(const Arguments& arguments) {
  constexpr double accounting_lag_seconds = 4;
  const auto scheduler = require_scheduler(arguments.scheduler);
  Output output(arguments, STDOUT_FILENO);
  const auto id = choose_job(arguments, *scheduler, output);
  if (!id) return 0;

  Monitor monitor(*scheduler, *id,
                  {.interval_seconds = arguments.rate_seconds, .wants_running_steps = arguments.text.steps});
  monitor.refresh();
  if (!monitor.is_running()) monitor.await_ending(accounting_lag_seconds);
  const Report report = build_report(monitor.jobs(), monitor.timelines(), os::now());
  arguments.command == Command::seff ? output.write(view::seff_report(report)) : output.show(report);
  return 0;
}

}  // namespace jobperf::cli
