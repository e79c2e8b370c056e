#include "cli/watch.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

#include "collect/sampler.hpp"
#include "model/error.hpp"

namespace jobperf::cli {
namespace {

// Decides when to ask the scheduler again. It serves thousands of users, so that is once a minute. Only
// without samplers, as when a job waits or has just ended, do the pauses start short and then double.
class QuestionPacer {
 public:
  explicit QuestionPacer(bool asks_seldom)
      : longest_pause_seconds_(asks_seldom ? 3600 : usual_pause_seconds) {}

  double next_time() const { return next_time_; }

  void asked(double now, bool is_sampling) {
    next_time_ = now + (is_sampling ? calm_pause_seconds_ : pause_seconds_);
    pause_seconds_ = std::min(pause_seconds_ * 2, longest_pause_seconds_);
    calm_pause_seconds_ = std::min(calm_pause_seconds_ * 2, longest_pause_seconds_);
  }

  void samplers_ended(double now) {
    constexpr double scheduler_delay_seconds = 0.3;
    next_time_ = std::min(next_time_, now + scheduler_delay_seconds);
    pause_seconds_ = 1;
    calm_pause_seconds_ = usual_pause_seconds;
  }

 private:
  static constexpr double usual_pause_seconds = 60;
  double longest_pause_seconds_;
  double calm_pause_seconds_ = longest_pause_seconds_;
  double pause_seconds_ = 4;
  double next_time_ = 0;
};

class Watch {
 public:
  Watch(Monitor& monitor, double rate_seconds, WatchHooks hooks)
      : rate_seconds_(rate_seconds), monitor_(&monitor), hooks_(std::move(hooks)) {}

  void follow(int stop_fd, ScriptGuard& guard) {
    pacer_.asked(now(), monitor_->is_sampling());
    double next_report_time = 0;
    while (!monitor_->has_ended()) {
      if (now() >= next_report_time) {
        hooks_.tick();
        next_report_time = after_next_samples();
      }
      const double wake_time = std::min({next_report_time, pacer_.next_time(), guard.next_check_time()});
      const auto ready =
          monitor_->clock().wait({stop_fd, guard.fd(), monitor_->news_fd()}, wake_time - now());
      if (ready[0] || guard.says_stop()) return;
      if (monitor_->take_ending()) pacer_.samplers_ended(now());
      if (ready[2]) hooks_.news();
      if (now() >= pacer_.next_time()) ask();
    }
  }

 private:
  double now() const { return monitor_->clock().now(); }

  // Samples are taken at multiples of the rate, and need a moment to arrive.
  double after_next_samples() const {
    const double delay = std::min(rate_seconds_ / 4, 0.2);
    return next_tick(now() - delay, rate_seconds_) + delay;
  }

  void ask() {
    try {
      monitor_->refresh();
      failures_ = 0;
    } catch (const Error& error) {
      // Samplers go on without the scheduler, so the watch gives up only when it has neither.
      constexpr int most_failures = 3;
      if (!monitor_->is_sampling() && ++failures_ >= most_failures) throw;
      if (!std::exchange(warned_, true)) hooks_.warn(error.what());
    }
    pacer_.asked(now(), monitor_->is_sampling());
  }

  double rate_seconds_;
  Monitor* monitor_;
  WatchHooks hooks_;
  QuestionPacer pacer_{hooks_.asks_seldom};
  int failures_ = 0;
  bool warned_ = false;
};

}  // namespace

void follow(Monitor& monitor, double rate_seconds, int stop_fd, ScriptGuard& guard, const WatchHooks& hooks) {
  Watch(monitor, rate_seconds, hooks).follow(stop_fd, guard);
}

bool await_own_job(Monitor& monitor, int stop_fd, ScriptGuard& guard,
                   const std::function<void(const std::string&)>& warn) {
  const MonitorClock& clock = monitor.clock();
  QuestionPacer pacer(false);
  for (bool has_warned = false;; has_warned = true) {
    try {
      monitor.refresh();
      return true;
    } catch (const Error& error) {
      if (clock.wait({stop_fd}, 0).front()) return false;
      if (!has_warned) warn(std::string("Measuring begins once the scheduler answers. ") + error.what());
    }
    for (pacer.asked(clock.now(), false); clock.now() < pacer.next_time();) {
      const double wake_time = std::min(pacer.next_time(), guard.next_check_time());
      if (clock.wait({stop_fd, guard.fd()}, wake_time - clock.now()).front()) return false;
      if (guard.says_stop() && !guard.wants_only_output()) return false;
      if (guard.wants_only_output()) guard.release_output();
    }
  }
}

std::vector<int> stop_signals() {
  std::vector<int> signals{SIGTERM};
  for (const int signal : {SIGINT, SIGHUP}) {
    if (!os::is_ignored(signal)) signals.push_back(signal);  // as under nohup
  }
  return signals;
}

}  // namespace jobperf::cli
