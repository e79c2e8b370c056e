#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/live_feed.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "tui/top.hpp"

namespace jobperf::cli {
namespace {

int replay(const Arguments& arguments, const std::string& id, const os::SignalReader& signals) {
  const auto scheduler = detect_scheduler(arguments.scheduler);
  JobSession session(session_options(arguments), scheduler.get());
  session.load(id);
  const Report report = session.report();
  const auto frames = tui::recorded_frames(report);
  tui::Terminal terminal(signals);
  tui::show_recording(terminal, report, frames);
  return 0;
}

// Empty if the user leaves the picker.
std::optional<std::string> job_to_show(const Arguments& arguments, Scheduler& scheduler,
                                       const os::SignalReader& signals) {
  if (const auto enclosing = scheduler.enclosing_job(arguments.job)) return enclosing->id;
  if (!arguments.job.empty()) return arguments.job;
  auto jobs = scheduler.active_jobs();
  if (jobs.empty()) throw Error("You have no job in the queue; 'jobperf list' shows those that have ended.");
  if (jobs.size() == 1) return jobs.front().id;
  std::ranges::stable_partition(jobs, &Job::is_running);
  tui::Terminal terminal(signals);
  return tui::pick_job(terminal, jobs);
}

}  // namespace

int top_command(const Arguments& arguments) {
  if (!os::terminal_size(STDIN_FILENO) || !os::terminal_size(STDOUT_FILENO))
    throw Error("top needs a terminal; 'jobperf -w' and 'jobperf --processes' write plain text.");
  give_way_to_the_job();
  const os::SignalReader signals(tui::Terminal::signals());
  SessionOptions options = session_options(arguments);  // its warnings must not land on the screen
  if (arguments.load || (!arguments.job.empty() && !detect_scheduler(arguments.scheduler)))
    return replay(arguments, arguments.job, signals);

  const auto id = job_to_show(arguments, *require_scheduler(arguments.scheduler), signals);
  if (!id) return 0;
  LiveFeed feed(std::move(options), *id, arguments.rate_seconds);
  {
    tui::Terminal terminal(signals);
    if (tui::show_live(terminal, feed, feed.is_recorded()) == tui::Parting::quit) return 0;
  }
  if (!feed.is_recorded()) throw Error(feed.latest().problem);
  return replay(arguments, *id, signals);
}

}  // namespace jobperf::cli
