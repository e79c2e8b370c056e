#include "cli/job_report.hpp"

#include "cli/archive.hpp"
#include "cli/database.hpp"
#include "cli/site_reports.hpp"
#include "collect/monitor.hpp"

namespace jobperf::cli {

Report report_on(const std::string& id, const Arguments& arguments, Scheduler* scheduler,
                 size_t overview_points) {
  constexpr double accounting_lag_seconds = 4;
  const Archive archive = Archive::look_up(arguments, id);
  const auto recorder = start_recorder(arguments);
  JobSet jobs;
  Timelines timelines;
  JobDetails details;
  try {
    if (scheduler == nullptr) throw_no_scheduler();
    Monitor monitor(*scheduler, id,
                    {.interval_seconds = arguments.rate_seconds,
                     .wants_running_steps = arguments.text.steps,
                     .wants_all_details = arguments.text.processes,
                     .listeners = listeners_of({recorder.get()}),
                     .past = [&](const Job& job) { return archive.past(job); }});
    monitor.refresh();
    if (!monitor.is_running()) monitor.await_ending(accounting_lag_seconds);
    jobs = monitor.jobs();
    timelines = monitor.timelines();
    details = monitor.details();
    archive.complete(jobs, scheduler);
  } catch (const Error& error) {
    const bool is_recorded = !archive.recordings().empty();
    auto remembered = is_recorded ? archive.jobs() : job_from_site_reports(id);
    if (!remembered) throw;
    jobs = std::move(*remembered);
    for (auto& job : jobs.jobs) {
      if (scheduler != nullptr && !job.is_command())
        job.notes.push_back(std::string(is_recorded ? "This is from the recording alone. "
                                                    : "This is from jobperfd's reports alone. ") +
                            error.what());
    }
  }
  Report report = archive.report(jobs, std::move(timelines), overview_points, scheduler);
  if (arguments.text.processes) add_details(details, report);
  return report;
}

}  // namespace jobperf::cli
