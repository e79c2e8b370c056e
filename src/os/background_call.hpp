#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "os/clock.hpp"

namespace jobperf::os {

// A function that may never return, such as a driver's, called on a thread of its own. The thread is never
// joined, so the function must own all that it uses.
template <class Result>
class BackgroundCall {
 public:
  explicit BackgroundCall(std::function<Result()> function) {
    std::thread([state = state_, function = std::move(function)] { serve(*state, function); }).detach();
  }
  BackgroundCall(const BackgroundCall&) = delete;
  BackgroundCall& operator=(const BackgroundCall&) = delete;
  ~BackgroundCall() {
    const std::scoped_lock lock(state_->mutex);
    state_->abandoned = true;
    state_->changed.notify_all();
  }

  // Does nothing while the last call is still going on.
  void start() {
    const std::scoped_lock lock(state_->mutex);
    if (!state_->busy_since) state_->busy_since = now();
    state_->changed.notify_all();
  }

  // The newest result, once the present call has returned or has gone on for that long.
  std::optional<Result> result(double patience_seconds) const {
    std::unique_lock lock(state_->mutex);
    if (state_->busy_since) {
      const std::chrono::duration<double> left(*state_->busy_since + patience_seconds - now());
      state_->changed.wait_for(lock, left, [&] { return !state_->busy_since; });
    }
    return state_->result;
  }

  double busy_seconds() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->busy_since ? now() - *state_->busy_since : 0;
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    std::optional<double> busy_since;
    std::optional<Result> result;
    bool abandoned = false;
  };

  static void serve(State& state, const std::function<Result()>& function) {
    std::unique_lock lock(state.mutex);
    for (;;) {
      state.changed.wait(lock, [&] { return state.abandoned || state.busy_since; });
      if (state.abandoned) return;
      lock.unlock();
      Result result = function();
      lock.lock();
      state.result = std::move(result);
      state.busy_since.reset();
      state.changed.notify_all();
    }
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace jobperf::os
