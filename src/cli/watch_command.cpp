#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <functional>
#include <utility>

#include "cli/archive.hpp"
#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "cli/page_host.hpp"
#include "cli/script_guard.hpp"
#include "collect/monitor.hpp"
#include "collect/sampler.hpp"
#include "model/error.hpp"
#include "os/clock.hpp"
#include "os/signals.hpp"

namespace jobperf::cli {
namespace {

// When to ask the scheduler again. It serves thousands of users, so once a minute, and sooner only for a
// while after something has happened that no sampler can follow.
class QuestionPacer {
 public:
  double next_time() const { return next_time_; }

  void asked(bool is_sampling) {
    next_time_ = os::now() + (is_sampling ? longest_pause_seconds : pause_seconds_);
    pause_seconds_ = std::min(pause_seconds_ * 2, longest_pause_seconds);
  }

  void samplers_ended() {
    constexpr double scheduler_delay_seconds = 0.3;
    next_time_ = std::min(next_time_, os::now() + scheduler_delay_seconds);
    pause_seconds_ = 1;
  }

 private:
  static constexpr double longest_pause_seconds = 60;
  double pause_seconds_ = 4;
  double next_time_ = 0;
};

std::vector<int> stop_signals() {
  std::vector<int> signals{SIGTERM};
  for (const int signal : {SIGINT, SIGHUP}) {
    if (!os::is_ignored(signal)) signals.push_back(signal);  // as under nohup
  }
  return signals;
}

class Watch {
 public:
  Watch(const Arguments& arguments, Monitor& monitor, Output& output, std::function<void()> tick)
      : rate_seconds_(arguments.rate_seconds), monitor_(&monitor), output_(&output), tick_(std::move(tick)) {}

  // Returns when the job has ended, or something else ends the watch.
  void follow(const os::SignalReader& signals, ScriptGuard& guard) {
    pacer_.asked(monitor_->is_sampling());
    double next_report_time = 0;
    while (!monitor_->has_ended()) {
      if (os::now() >= next_report_time) {
        tick_();
        next_report_time = after_next_samples();
      }
      const double wake_time = std::min({next_report_time, pacer_.next_time(), guard.next_check_time()});
      const auto ready =
          os::wait_readable({signals.fd(), guard.fd(), monitor_->news_fd()}, wake_time - os::now());
      if (ready[0] || guard.says_stop()) return;
      if (monitor_->take_ending()) pacer_.samplers_ended();
      if (os::now() >= pacer_.next_time()) ask();
    }
  }

 private:
  // Samples are taken at multiples of the rate, and need a moment to arrive.
  double after_next_samples() const {
    const double delay = std::min(rate_seconds_ / 4, 0.2);
    return next_tick(os::now() - delay, rate_seconds_) + delay;
  }

  void ask() {
    try {
      monitor_->refresh();
      failures_ = 0;
    } catch (const Error& error) {
      // Samplers do not need the scheduler. Without them there is nothing left to wait for.
      constexpr int most_failures = 3;
      if (!monitor_->is_sampling() && ++failures_ >= most_failures) throw;
      if (!std::exchange(warned_, true)) output_->warn(error.what());
    }
    pacer_.asked(monitor_->is_sampling());
  }

  double rate_seconds_;
  Monitor* monitor_;
  Output* output_;
  std::function<void()> tick_;
  QuestionPacer pacer_;
  int failures_ = 0;
  bool warned_ = false;
};

// For a job that no scheduler here knows.
int load_instead(Arguments arguments) {
  arguments.load = true;
  return load_command(arguments);
}

int watch_job(const Arguments& arguments, Scheduler& scheduler, const os::SignalReader& signals) {
  constexpr double accounting_lag_seconds = 16;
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

  const auto tick = [&] {
    const Report report = archive.report(monitor.jobs(), monitor.timelines(), 0, &scheduler);
    page->publish(report, archive.recordings());
    if (arguments.watch) output.show_progress(report);
  };
  const auto show_final = [&] {
    JobSet jobs = monitor.jobs();
    archive.complete(jobs, &scheduler);
    const Report report = archive.report(jobs, monitor.timelines(), 0, &scheduler);
    page->publish(report, archive.recordings(), true);
    output.show(report);
  };
  try {
    Watch(arguments, monitor, output, tick).follow(signals, guard);
  } catch (const Error&) {
    show_final();
    throw;
  }
  const bool was_cut_short = !monitor.has_ended();
  monitor.finish();
  while (signals.take()) {
  }  // so that only another signal cuts the last questions short
  if (!monitor.has_ended()) monitor.try_update();
  monitor.await_ending(guard.script_has_ended() ? 1 : accounting_lag_seconds);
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
