#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include "cli/archive.hpp"
#include "cli/commands.hpp"
#include "cli/database.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "cli/page_host.hpp"
#include "cli/script_guard.hpp"
#include "cli/watch.hpp"
#include "collect/monitor.hpp"
#include "model/error.hpp"
#include "os/signals.hpp"

namespace jobperf::cli {
namespace {

// For a job that no scheduler here knows.
int load_instead(Arguments arguments) {
  arguments.load = true;
  return load_command(arguments);
}

int watch_job(const Arguments& arguments, Scheduler& scheduler, const os::SignalReader& signals) {
  Output output(arguments, STDOUT_FILENO);
  const auto enclosing = scheduler.enclosing_job(arguments.job);
  ScriptGuard guard = enclosing ? ScriptGuard::start(enclosing->script_pid, signals) : ScriptGuard();
  const auto id = choose_job(arguments, scheduler, output);
  if (!id) return 0;
  // In a job, the journals beside the database are mostly those of its many siblings.
  const Archive archive = enclosing ? Archive() : Archive::look_up(arguments, *id);
  const auto recorder = start_recorder(arguments);
  std::optional<PageHost> page(std::in_place, arguments, enclosing);
  Monitor monitor(scheduler, *id,
                  {.interval_seconds = arguments.rate_seconds,
                   .wants_running_steps = arguments.text.steps,
                   .wants_all_details = arguments.text.processes,
                   .keeps_processes = arguments.http || arguments.text.processes,
                   .cancel_fd = signals.fd(),
                   .listeners = listeners_of({recorder.get(), page->listener()}),
                   .past = [&](const Job& job) { return archive.past(job); }});
  try {
    monitor.refresh();
  } catch (const Error&) {
    if (archive.recordings().empty() || os::wait_readable({signals.fd()}, 0).front()) throw;
    page.reset();
    return load_instead(arguments);
  }
  const bool had_ended = monitor.has_ended();

  const auto report_of = [&](const JobSet& jobs) {
    Report report = archive.report(jobs, monitor.timelines(), 0, &scheduler);
    if (arguments.text.processes) add_details(monitor.details(), report);
    return report;
  };
  bool shows_progress = arguments.watch;
  const auto tick = [&] {
    const Report report = report_of(monitor.jobs());
    page->publish(report, archive.recordings());
    try {
      if (shows_progress) output.show_progress(report);
    } catch (const std::system_error& error) {
      if (!recorder) throw;
      shows_progress = false;
      complain(std::string(error.what()) + "; the recording goes on.");
    }
  };
  const auto show_final = [&] {
    JobSet jobs = monitor.jobs();
    archive.complete(jobs, &scheduler);
    const Report report = report_of(jobs);
    page->publish(report, archive.recordings(), true);
    output.show(report);
  };
  try {
    follow(monitor, arguments.rate_seconds, signals.fd(), guard,
           {tick, [&](const std::string& problem) { output.warn(problem); }});
  } catch (const Error&) {
    show_final();
    throw;
  }
  const bool was_cut_short = !monitor.has_ended();
  monitor.finish();
  while (signals.take()) {
  }  // so that only another signal cuts the last questions short
  if (!monitor.has_ended()) monitor.try_update();
  monitor.await_ending(guard.script_has_ended() ? 1 : longest_accounting_lag_seconds);
  show_final();

  // A script that watches a job expects the watch to end with it.
  const bool is_attended = tcgetpgrp(STDIN_FILENO) == getpgrp();
  if (!enclosing && !was_cut_short && (had_ended || is_attended)) {
    page->serve_until(signals);
  } else {
    page->linger();
  }
  return 0;
}

}  // namespace

int watch_command(const Arguments& arguments) {
  const os::SignalReader signals(stop_signals());
  os::block_signals({SIGUSR1, SIGUSR2});  // `scancel --full --signal` means them for the job's own programs
  SchedulerOptions options = arguments.scheduler;
  options.cancel_fd = signals.fd();
  const bool is_only_recorded = !arguments.job.empty() && !detect_scheduler(options) &&
                                !Archive::look_up(arguments, arguments.job).recordings().empty();
  if (is_only_recorded) return load_instead(arguments);
  try {
    return watch_job(arguments, *require_scheduler(options), signals);
  } catch (const Error&) {
    if (!signals.take()) throw;  // else the question was only cut short
    return 0;
  }
}

}  // namespace jobperf::cli
