#include "collect/collector.hpp"

#include <algorithm>
#include <set>
#include <system_error>
#include <utility>

#include "os/clock.hpp"

namespace jobperf {
namespace {

constexpr double chore_interval_seconds = 1;
constexpr double terminate_after_seconds = 3;
constexpr double kill_after_seconds = 5;
// At most this many launches start at once, so that a job of many nodes does not flood the scheduler.
constexpr std::ptrdiff_t most_starting = 32;
constexpr size_t most_nodes_heard_singly = 16;

// Waking up costs more than reading a sample, so with many nodes it waits 20 ms and reads them in a batch.
std::vector<bool> await_input(const std::vector<int>& fds, double deadline, bool gathers) {
  constexpr double gathering_seconds = 0.02;
  if (gathers) {
    auto backlog = os::wait_readable(fds, 0);
    if (std::ranges::find(backlog, true) != backlog.end()) return backlog;
    os::wait_readable({}, gathering_seconds);
  }
  return os::wait_readable(fds, deadline - os::now());
}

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
  std::set<std::string> unreached(nodes.begin(), nodes.end());
  for (const auto& launch : plan.launches) {
    waiting_.push_back(launch);
    for (const auto& name : launch.nodes) {
      unreached.erase(name);
      silent_before_launch_.erase(name);
      const auto known = timeline_->nodes().find(name);
      if (known != timeline_->nodes().end() && known->second.status == NodeStatus::silent)
        silent_before_launch_.insert(name);
      timeline_.set_status(name, NodeStatus::starting, "its sampler is starting");
    }
  }
  for (const auto& name : unreached) timeline_.set_status(name, NodeStatus::unsampled, plan.obstacle);
  if (std::ssize(waiting_) > most_starting) os::allow_more_descriptors();
  announced_ready_ = false;
  changed_.notify();
}

void Collector::start_waiting_launches() {
  if (waiting_.empty()) return;
  auto starting = std::ranges::count_if(links_, &SamplerLink::is_starting);
  for (; !waiting_.empty() && starting < most_starting; waiting_.pop_front(), ++starting) {
    try {
      links_.emplace_back(waiting_.front(), interval_seconds_);
    } catch (const std::system_error& error) {
      for (const auto& name : waiting_.front().nodes)
        timeline_.set_status(name, NodeStatus::unsampled, error.what());
    }
  }
}

void Collector::excuse_deaths(double end_time) {
  constexpr double teardown_seconds = 5;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, node] : timeline_->nodes()) {
    if (node.first_time && node.latest_time >= end_time - (1.5 * interval_seconds_) - teardown_seconds)
      timeline_.set_status(name, NodeStatus::ok, "");
  }
}

void Collector::request_stop() {
  const std::scoped_lock lock(mutex_);
  if (!stop_time_) stop_time_ = os::now();
  waiting_.clear();
  for (auto& link : links_) link.request_stop();
  changed_.notify();
}

void Collector::wait_until_stopped() {
  if (thread_.joinable()) thread_.join();
}

void Collector::look_at(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(detailed_node_, node) == node) return;
  details_.clear();
  for (auto& link : links_) link.look_at(node);
}

NodeDetails Collector::details() const {
  const std::scoped_lock lock(mutex_);
  return details_;
}

void Collector::begin_look(const LookRequest& request) {
  const std::scoped_lock lock(mutex_);
  for (auto& link : links_) link.begin_look(request);
}

bool Collector::is_looking() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(links_, [&](const SamplerLink& link) { return link.is_looking(*timeline_); });
}

Timeline Collector::timeline() const {
  const std::scoped_lock lock(mutex_);
  return *timeline_;
}

bool Collector::covers(const std::string& node) const {
  const std::scoped_lock lock(mutex_);
  const auto will_cover = [&](const SamplerLaunch& launch) {
    return std::ranges::count(launch.nodes, node) > 0;
  };
  return std::ranges::any_of(waiting_, will_cover) ||
         std::ranges::any_of(links_, [&](const SamplerLink& link) { return link.covers(node); });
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
  return waiting_.empty() &&
         std::ranges::all_of(links_, [&](const SamplerLink& link) { return link.is_ready(*timeline_); });
}

void Collector::run() {
  std::unique_lock lock(mutex_);
  double next_chore_time = 0;
  while (!stop_time_ || !links_.empty()) {
    start_waiting_launches();
    std::vector<int> fds{changed_.fd()};
    for (auto& link : links_) fds.insert(fds.end(), {link.output_fd(), link.errors_fd()});
    const bool gathers = announced_ready_ && timeline_->nodes().size() > most_nodes_heard_singly;
    lock.unlock();
    const auto ready = await_input(fds, next_chore_time, gathers);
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

void Collector::serve(const std::vector<bool>& ready) {
  auto link = links_.begin();
  for (size_t index = 1; index < ready.size(); index += 2) {
    if (ready[index]) link->read_output(timeline_);
    if (ready[index + 1]) link->read_errors();
    for (auto& [node, detail] : link->take_details()) {
      details_[node] = std::move(detail);
      news_->notify();
    }
    if (link->take_ending()) {
      ending_ = true;
      news_->notify();
    }
    if (link->has_ended()) {
      link->record_end(timeline_, silent_before_launch_);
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
