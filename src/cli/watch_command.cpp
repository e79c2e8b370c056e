#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "cli/page_host.hpp"
#include "cli/script_guard.hpp"
#include "cli/watch.hpp"
#include "collect/monitor.hpp"
#include "model/error.hpp"
#include "os/signals.hpp"
#include "os/system.hpp"

namespace jobperf::cli {
namespace {

// For a job that no scheduler here knows.
int load_instead(Arguments arguments) {
  arguments.load = true;
  return load_command(arguments);
}

// False once the output is lost, which ends a watch that records nothing.
bool try_show_progress(Output& output, const Report& report, bool is_recording) {
  try {
    output.show_progress(report);
    return true;
  } catch (const std::system_error& error) {
    if (!is_recording) throw;
    complain(std::string(error.what()) + "; the recording goes on.");
    return false;
  }
}

void take_last_figures(Monitor& monitor, const os::SignalReader& signals, const ScriptGuard& guard) {
  monitor.finish();
  while (signals.take()) {
  }  // so that only another signal cuts the last questions short
  if (!monitor.has_ended()) monitor.try_update();
  monitor.await_ending(guard.script_has_ended() ? 1 : longest_accounting_lag_seconds);
}

bool has_other_outlets(const Arguments& arguments, bool is_recording) {
  return is_recording || arguments.http || !arguments.output_path.empty();
}

int watch_job(const Arguments& arguments, Scheduler& scheduler, const os::SignalReader& signals) {
  Output output(arguments, STDOUT_FILENO);
  const auto enclosing = scheduler.enclosing_job(arguments.job);
  ScriptGuard guard =
      enclosing ? ScriptGuard::start(enclosing->script_pid, signals, arguments.output_path) : ScriptGuard();
  const auto id = choose_job(arguments, scheduler, output);
  if (!id) return 0;
  std::unique_ptr<store::Recorder> recorder;
  std::optional<PageHost> page;
  std::optional<JobSession> session(std::in_place, session_options(arguments), &scheduler);
  // Inside a job, the journals beside the database are mostly those of the user's many other jobs.
  const bool is_recorded = !enclosing && session->read_recordings(*id);
  recorder = recorder_if_asked(arguments);
  if (recorder) recorder->follows(*id);
  page.emplace(arguments, enclosing);
  const auto last_sample_place = [&](const Job& job) {
    return recorder && enclosing ? recorder->last_sample_place(job) : LastSamplePlace();
  };
  Monitor& monitor = session->watch(*id, {.interval_seconds = arguments.rate_seconds,
                                          .wants_running_steps = arguments.text.steps,
                                          .wants_all_details = arguments.text.processes,
                                          .keeps_processes = arguments.http || arguments.text.processes,
                                          .cancel_fd = signals.fd(),
                                          .listeners = listeners_of({recorder.get(), page->listener()}),
                                          .last_sample_place = last_sample_place});
  const auto warn = [&](const std::string& problem) { output.warn(problem); };
  try {
    if (!enclosing || os::has_terminal()) {
      monitor.refresh();
    } else if (!await_own_job(monitor, signals.fd(), guard, warn)) {
      return 0;
    }
  } catch (const Error&) {
    if (!is_recorded || os::wait_readable({signals.fd()}, 0).front()) throw;
    session.reset();
    page.reset();
    return load_instead(arguments);
  }
  const bool had_ended = monitor.has_ended();

  bool shows_progress = arguments.watch;
  PageLooks looks(page->routes(), monitor);
  const auto attend_to_looks = [&] { looks.attend([&] { page->publish(session->report()); }); };
  const auto tick = [&] {
    attend_to_looks();
    if (!shows_progress && !arguments.http) return;
    const auto report = page->publish(session->report());
    shows_progress = shows_progress && try_show_progress(output, *report, recorder != nullptr);
  };
  const auto show_final = [&] {
    session->store_endings();
    output.show(*page->publish(session->report(), true));
  };
  try {
    const WatchHooks hooks{.tick = tick,
                           .warn = warn,
                           .news = attend_to_looks,
                           .asks_seldom = enclosing && enclosing->is_array_task};
    follow(monitor, arguments.rate_seconds, signals.fd(), guard, hooks);
    if (guard.wants_only_output() && has_other_outlets(arguments, recorder != nullptr)) {
      if (arguments.output_path.empty() && std::exchange(shows_progress, false))
        output.show(session->report());
      guard.release_output();
      follow(monitor, arguments.rate_seconds, signals.fd(), guard, hooks);
    }
  } catch (const Error&) {
    show_final();
    throw;
  }
  const bool was_cut_short = !monitor.has_ended();
  take_last_figures(monitor, signals, guard);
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
  // `scancel --full --signal` means the others for the job's own programs. Ctrl-\ is meant for us.
  std::vector<int> unwanted = os::outside_signals();
  if (os::has_terminal()) std::erase(unwanted, SIGQUIT);
  os::block_signals(unwanted);
  give_way_to_the_job();
  SchedulerOptions options = arguments.scheduler;
  options.cancel_fd = signals.fd();
  const bool is_only_recorded =
      !arguments.job.empty() && !detect_scheduler(options) &&
      JobSession(session_options(arguments), nullptr).read_recordings(arguments.job);
  if (is_only_recorded) return load_instead(arguments);
  try {
    return watch_job(arguments, *require_scheduler(options), signals);
  } catch (const Error&) {
    if (!signals.take()) throw;  // else the question was only cut short
    return 0;
  }
}

}  // namespace jobperf::cli
