#include "cli/live_feed.hpp"

#include "cli/watch.hpp"

namespace jobperf::cli {
namespace {

std::unique_ptr<Scheduler> cancellable_scheduler(SchedulerOptions options, const os::Wakeup& stop) {
  options.cancel_fd = stop.fd();
  return require_scheduler(options);
}

SessionOptions with_processes(SessionOptions options) {
  options.shows_processes = true;
  return options;
}

}  // namespace

LiveFeed::LiveFeed(SessionOptions options, const std::string& id, double rate_seconds)
    : rate_seconds_(rate_seconds),
      scheduler_(cancellable_scheduler(options.scheduler, stop_)),
      session_(with_processes(std::move(options)), scheduler_.get()),
      is_recorded_(session_.read_recordings(id)),
      monitor_(&session_.watch(id, {.interval_seconds = rate_seconds, .cancel_fd = stop_.fd()})) {
  scheduler_->enclosing_job(id);  // which chooses the cluster
  news_.tick_seconds = rate_seconds_;
  thread_ = std::thread([this] {
    try {
      watch();
    } catch (const std::exception& error) {
      say(error.what(), true);
    }
  });
}

LiveFeed::~LiveFeed() {
  stop_.notify();
  thread_.join();
}

void LiveFeed::watch() {
  monitor_->refresh();
  ScriptGuard none;
  follow(*monitor_, rate_seconds_, stop_.fd(), none,
         {.tick = [&] { publish(true); },
          .warn = [&](const std::string& problem) { say(problem, false); },
          .news = [&] { publish(false); }});
  if (!monitor_->has_ended()) return;
  publish(false);
  monitor_->await_ending(longest_accounting_lag_seconds);
  publish(false);
}

void LiveFeed::publish(bool is_tick) {
  std::unique_lock lock(mutex_);
  monitor_->look_at(wanted_.first, wanted_.second);
  if (std::exchange(wants_a_look_, false)) monitor_->begin_look({});
  const bool is_looking = monitor_->is_looking();
  lock.unlock();
  Report report = session_.report();
  lock.lock();
  news_.is_looking = is_looking || wants_a_look_;
  news_.report = std::make_shared<Report>(std::move(report));
  if (is_tick) ++news_.ticks;
  changed_.notify();
}

void LiveFeed::say(const std::string& problem, bool is_fatal) {
  const std::scoped_lock lock(mutex_);
  news_.problem = problem;
  news_.has_failed = is_fatal;
  changed_.notify();
}

tui::News LiveFeed::latest() {
  const std::scoped_lock lock(mutex_);
  changed_.clear();
  return news_;
}

void LiveFeed::look_at(const std::string& job_id, const std::string& node) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(wanted_, {job_id, node}) != std::pair(job_id, node)) monitor_->poke();
}

void LiveFeed::begin_look() {
  const std::scoped_lock lock(mutex_);
  if (news_.is_looking || !news_.report || !news_.report->job.is_running()) return;
  wants_a_look_ = news_.is_looking = true;
  monitor_->poke();
}

}  // namespace jobperf::cli
