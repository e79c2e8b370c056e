#include "daemon/delivery_worker.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <set>
#include <thread>
#include <utility>

#include "daemon/log.hpp"
#include "daemon/user_names.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"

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
      deliver_all(retries);
      lock.lock();
      busy_since_.reset();
      const bool is_done = outcome_.problem.empty() && outcome_.refused == 0;
      if (retries) pause_seconds = is_done ? 0 : std::clamp(pause_seconds * 2, 1.0, longest_pause_seconds);
      if (retries) retry_time = os::now() + pause_seconds;
      const auto is_woken = [&] { return is_abandoned_ || (has_news_ && !outcome_.is_unreachable); };
      if (is_done) {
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
    DeliveryStatus status = outcome_;
    status.destination = name_;
    status.queue = size;
    if (busy_since_ && os::now() - *busy_since_ > hang_seconds) {
      status.problem = "it does not answer";
      status.is_unreachable = true;
    }
    return status;
  }

 private:
  // An item that fails does not hold up the others, and is left alone until the next retry.
  void deliver_all(bool retries) {
    std::unique_lock lock(mutex_);
    const bool tries_all = retries || outcome_.is_unreachable;
    DeliveryStatus outcome = tries_all ? DeliveryStatus{.failures = outcome_.failures} : outcome_;
    lock.unlock();
    const auto names = queue_.names();
    std::erase_if(failed_, [&](const std::string& name) { return !std::ranges::binary_search(names, name); });
    try {
      begin_call();
      destination_->open();
      for (const auto& name : names) {
        if (tries_all || !failed_.contains(name)) deliver(name, outcome);
      }
    } catch (const std::exception& error) {
      outcome.problem = error.what();
      outcome.is_unreachable = true;
    }
    destination_->close();
    if (!outcome.problem.empty()) ++outcome.failures;
    lock.lock();
    outcome_ = std::move(outcome);
  }

  void deliver(const std::string& name, DeliveryStatus& outcome) {
    const auto keep = [&](const std::exception& error) {
      if (failed_.insert(name).second)
        log_line("An item for the " + name_ + " is kept, and tried again: " + error.what() + ".");
    };
    try {
      begin_call();
      if (auto item = queue_.read(name); !item.empty()) {
        name_users(item);
        destination_->deliver(item);
      }
      queue_.remove(name);
    } catch (const Unreachable&) {
      throw;
    } catch (const Refused& error) {
      ++outcome.refused;
      queue_.mark_refused(name);
      if (error.needs_staff) outcome.refusal_for_staff = error.what();
      keep(error);
    } catch (const Unreadable& error) {
      ++outcome.unreadable;
      outcome.problem = error.what();
      keep(error);
    } catch (const std::exception& error) {
      outcome.problem = error.what();
      keep(error);
    }
  }

  // The sampling thread does not wait for a directory that hangs, so a report may come without the name.
  void name_users(std::vector<DaemonReport>& item) {
    for (auto& report : item) {
      if (!report.job.user.empty() || !report.job.uid) continue;
      report.job.user = user_names_.of(*report.job.uid);
      if (!report.job.user.empty()) continue;
      const std::string number = std::to_string(*report.job.uid);
      if (!report.ending.empty()) throw Refused("the lookup of user " + number + " does not return", false);
      report.job.user = number;  // a snapshot holds other users' jobs too
    }
  }

  void begin_call() {
    const std::scoped_lock lock(mutex_);
    busy_since_ = os::now();
  }

  std::string name_;
  ReportQueue queue_;
  std::unique_ptr<Destination> destination_;
  std::set<std::string> failed_;
  UserNames user_names_{os::user_name};

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  DeliveryStatus outcome_;  // of the last round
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
