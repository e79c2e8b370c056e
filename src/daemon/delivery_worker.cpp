#include "daemon/delivery_worker.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <set>
#include <thread>
#include <utility>

#include "os/clock.hpp"

namespace jobperf::daemon {

class DeliveryWorker::Work {
 public:
  Work(std::string name, const std::string& folder, double bytes, std::unique_ptr<Destination> destination)
      : name_(std::move(name)), queue_(folder, bytes), destination_(std::move(destination)) {}

  void run() {
    constexpr double longest_pause_seconds = 60;
    std::unique_lock lock(mutex_);
    for (double pause_seconds = 0, retry_time = 0; !is_abandoned_;) {
      const bool retries = os::now() >= retry_time;
      has_news_ = false;
      lock.unlock();
      const bool is_reachable = deliver_all(retries);
      lock.lock();
      busy_since_.reset();
      if (retries)
        pause_seconds = problem_.empty() ? 0 : std::clamp(pause_seconds * 2, 1.0, longest_pause_seconds);
      if (retries) retry_time = os::now() + pause_seconds;
      const auto is_woken = [&] { return is_abandoned_ || (has_news_ && is_reachable); };
      if (problem_.empty()) {
        changed_.wait(lock, is_woken);
      } else {
        changed_.wait_for(lock, std::chrono::duration<double>(retry_time - os::now()), is_woken);
      }
    }
  }

  void send(const std::vector<const DaemonReport*>& item) {
    queue_.put(item);
    const std::scoped_lock lock(mutex_);
    has_news_ = true;
    changed_.notify_all();
  }

  void abandon() {
    const std::scoped_lock lock(mutex_);
    is_abandoned_ = true;
    changed_.notify_all();
  }

  DeliveryStatus status() const {
    constexpr double hang_seconds = 60;
    const auto size = queue_.size();
    const std::scoped_lock lock(mutex_);
    const bool hangs = busy_since_ && os::now() - *busy_since_ > hang_seconds;
    return {name_, hangs ? "it does not answer" : problem_, failures_, size};
  }

 private:
  // An item that is refused, say for a user's quota, does not hold up the others. Returns whether the
  // destination could be reached.
  bool deliver_all(bool retries) {
    if (retries) refused_.clear();
    std::string problem = refused_.empty() ? "" : status().problem;
    bool is_reachable = true;
    try {
      begin_call();
      destination_->open();
      for (const auto& name : queue_.names()) {
        if (!refused_.contains(name)) deliver(name, problem);
      }
    } catch (const std::exception& error) {
      problem = error.what();
      is_reachable = false;
    }
    destination_->close();
    const std::scoped_lock lock(mutex_);
    problem_ = problem;
    if (!problem.empty()) ++failures_;
    return is_reachable;
  }

  void deliver(const std::string& name, std::string& problem) {
    try {
      begin_call();
      if (const auto item = queue_.read(name); !item.empty()) destination_->deliver(item);
      queue_.remove(name);
    } catch (const Unreachable&) {
      throw;
    } catch (const std::exception& error) {
      problem = error.what();
      refused_.insert(name);
    }
  }

  void begin_call() {
    const std::scoped_lock lock(mutex_);
    busy_since_ = os::now();
  }

  std::string name_;
  ReportQueue queue_;
  std::unique_ptr<Destination> destination_;
  std::set<std::string> refused_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::string problem_;
  double failures_ = 0;
  std::optional<double> busy_since_;
  bool has_news_ = false;
  bool is_abandoned_ = false;
};

DeliveryWorker::DeliveryWorker(std::string name, const std::string& queue_folder, double queue_bytes,
                               std::unique_ptr<Destination> destination)
    : work_(std::make_shared<Work>(std::move(name), queue_folder, queue_bytes, std::move(destination))) {
  std::thread([work = work_] { work->run(); }).detach();
}

DeliveryWorker::~DeliveryWorker() {
  work_->abandon();
}

void DeliveryWorker::send(const std::vector<const DaemonReport*>& item) {
  work_->send(item);
}

DeliveryStatus DeliveryWorker::status() const {
  return work_->status();
}

}  // namespace jobperf::daemon
