#include "collect/collector.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "os/clock.hpp"

namespace jobperf {
namespace {

constexpr double chore_interval_seconds = 1;
constexpr double terminate_after_seconds = 3;
constexpr double kill_after_seconds = 5;

}  // namespace

Collector::Collector(LiveTimeline timeline, double interval_seconds, const os::Wakeup& news)
    : interval_seconds_(interval_seconds), news_(&news), timeline_(std::move(timeline)) {
  thread_ = std::thread([this] { run(); });
}

Collector::~Collector() {
  request_stop();
  wait_until_stopped();
}

void Collector::launch(const SamplerPlan& plan, const std::vector<std::string>& nodes) {
  const std::scoped_lock lock(mutex_);
  const auto mark = [&](const std::vector<std::string>& names, NodeStatus status, const std::string& reason) {
    for (const auto& name : names) timeline_.set_status(name, status, reason);
  };
  mark(nodes, NodeStatus::unsampled, plan.obstacle);
  for (const auto& launch : plan.launches) {
    try {
      links_.emplace_back(launch, interval_seconds_);
      mark(launch.nodes, NodeStatus::starting, "its sampler is starting");
    } catch (const std::system_error& error) {
      mark(launch.nodes, NodeStatus::unsampled, error.what());
    }
  }
  announced_ready_ = false;
  changed_.notify();
}

void Collector::request_stop() {
  const std::scoped_lock lock(mutex_);
  if (!stop_time_) stop_time_ = os::now();
  for (auto& link : links_) link.request_stop();
  changed_.notify();
}

void Collector::wait_until_stopped() {
  if (thread_.joinable()) thread_.join();
}

Timeline Collector::timeline() const {
  const std::scoped_lock lock(mutex_);
  return *timeline_;
}

bool Collector::covers(const std::string& node) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(links_, [&](const SamplerLink& link) { return link.covers(node); });
}

bool Collector::is_ready() const {
  const std::scoped_lock lock(mutex_);
  return links_are_ready();
}

bool Collector::is_sampling() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(links_, &SamplerLink::is_sampling);
}

bool Collector::take_ending() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(ending_, false);
}

bool Collector::links_are_ready() const {
  return std::ranges::all_of(links_, [&](const SamplerLink& link) { return link.is_ready(*timeline_); });
}

void Collector::run() {
  std::unique_lock lock(mutex_);
  double next_chore_time = 0;
  while (!stop_time_ || !links_.empty()) {
    std::vector<int> fds{changed_.fd()};
    for (auto& link : links_) fds.insert(fds.end(), {link.output_fd(), link.errors_fd()});
    lock.unlock();
    const auto ready = os::wait_readable(fds, next_chore_time - os::now());
    lock.lock();

    if (ready.front()) changed_.clear();
    serve(ready);
    if (os::now() >= next_chore_time) {
      do_chores();
      next_chore_time = os::now() + chore_interval_seconds;
    }
    if (!announced_ready_ && links_are_ready()) {
      announced_ready_ = true;
      news_->notify();
    }
  }
}

// Links are only appended while this thread waits, so `ready` still matches the first of them.
void Collector::serve(const std::vector<bool>& ready) {
  auto link = links_.begin();
  for (size_t index = 1; index < ready.size(); index += 2) {
    if (ready[index]) link->read_output(timeline_);
    if (ready[index + 1]) link->read_errors();
    if (link->take_ending()) {
      ending_ = true;
      news_->notify();
    }
    if (link->has_ended()) {
      link->record_end(timeline_);
      link = links_.erase(link);
    } else {
      ++link;
    }
  }
}

void Collector::do_chores() {
  const double now = os::now();
  const bool beat = now >= next_heartbeat_time_;
  if (beat) next_heartbeat_time_ = now + wire::heartbeat_interval_seconds;
  for (auto& link : links_) {
    if (beat) link.send_heartbeat();
    link.check_silence(timeline_);
    if (stop_time_ && now >= *stop_time_ + terminate_after_seconds) link.terminate();
  }
  if (stop_time_ && now >= *stop_time_ + kill_after_seconds) links_.clear();
}

}  // namespace jobperf
