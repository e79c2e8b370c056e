#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/job_report.hpp"
#include "cli/output.hpp"

namespace jobperf::cli {

int report_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  const std::unique_ptr<Scheduler> scheduler =
      arguments.job.empty() ? require_scheduler(arguments.scheduler) : detect_scheduler(arguments.scheduler);
  const auto id = scheduler ? choose_job(arguments, *scheduler, output) : arguments.job;
  if (id) output.show(report_on(*id, arguments, scheduler.get(), output.overview_points()));
  return 0;
}

}  // namespace jobperf::cli
