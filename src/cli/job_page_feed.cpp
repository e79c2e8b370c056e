#include "cli/job_page_feed.hpp"

#include "cli/configuration.hpp"
#include "cli/job_views.hpp"
#include "cli/output.hpp"
#include "cli/watch.hpp"

namespace jobperf::cli {

JobPageFeed::JobPageFeed(const Arguments& arguments, const web::ListRoutes::Opening& opening,
                         std::shared_ptr<web::JobRoutes> routes)
    : arguments_(&arguments),
      routes_(std::move(routes)),
      may_sample_(opening.may_sample),
      thread_([this, id = opening.id] {
        constexpr double pause_seconds = 30;
        while (!try_to_follow(id) && !os::wait_readable({stop_.fd()}, pause_seconds).front()) {
        }
        has_finished_ = true;
      }) {}

bool JobPageFeed::try_to_follow(const std::string& id) {
  try {
    SchedulerOptions options = arguments_->scheduler;
    options.cancel_fd = stop_.fd();
    const auto scheduler = arguments_->load ? nullptr : detect_scheduler(options);
    scheduler ? follow_job(id, *scheduler) : follow_recording(id);
    return true;
  } catch (const std::exception& error) {
    routes_->fail(error.what());
    return false;
  }
}

JobPageFeed::~JobPageFeed() {
  stop_.notify();
  thread_.join();
}

void JobPageFeed::follow_recording(const std::string& id) {
  JobSession session(session_options(*arguments_), nullptr);
  for (session.load(id); session.goes_on(); session.reload()) {
    web::JobView view = view_of(session.report());
    view.is_final = false;
    routes_->publish(std::move(view));
    if (os::wait_readable({stop_.fd()}, arguments_->rate_seconds).front()) return;
  }
  routes_->publish(view_of(session.report()));
}

void JobPageFeed::follow_job(const std::string& id, Scheduler& scheduler) {
  const double rate_seconds = arguments_->rate_seconds;
  store::LiveHistory live(rate_seconds);
  JobSession session(session_options(*arguments_), &scheduler);
  const bool is_recorded = session.read_recordings(id);
  Monitor* monitor =
      session.look(id, {.interval_seconds = rate_seconds,
                        .cancel_fd = stop_.fd(),
                        .listeners = {&live},
                        .needs_no_samplers = [this](const Job& /*job*/) { return !may_sample_; }});
  if (monitor == nullptr && is_recorded) return follow_recording(id);
  if (monitor != nullptr && !monitor->has_ended()) {
    const auto publish = [&] { routes_->publish(view_of(session.report(), live, rate_seconds, false)); };
    PageLooks looks(routes_, *monitor);
    const auto tick = [&] {
      looks.attend(publish);
      publish();
    };
    ScriptGuard none;
    follow(*monitor, rate_seconds, stop_.fd(), none,
           {.tick = tick, .warn = complain, .news = [&] { looks.attend(publish); }});
    if (!monitor->has_ended()) return;
    monitor->finish();
    monitor->await_ending(longest_accounting_lag_seconds);
    session.store_endings();
  }
  routes_->publish(view_of(session.report(), live, rate_seconds, true));
}

}  // namespace jobperf::cli
