#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/script_guard.hpp"
#include "collect/monitor.hpp"

namespace jobperf::cli {

struct WatchHooks {
  std::function<void()> tick;  // when a round of samples is in
  std::function<void(const std::string&)> warn;
  std::function<void()> news = [] {};  // when the monitor's news_fd() was readable
  // A thousand tasks of an array that each asked once a minute would use up their owner's requests.
  bool asks_seldom = false;
};

// Returns when the job has ended, `stop_fd` is readable or the guard says so. Throws Error when neither the
// scheduler nor the samplers answer any more.
void follow(Monitor& monitor, double rate_seconds, int stop_fd, ScriptGuard& guard, const WatchHooks& hooks);

// The first question of a watch inside its own job, which has no doubt that the job exists: it asks until the
// scheduler answers. False if it is told to stop first.
bool await_own_job(Monitor& monitor, int stop_fd, ScriptGuard& guard,
                   const std::function<void(const std::string&)>& warn);

// The signals that end a watch, except any that were already ignored when jobperf started.
std::vector<int> stop_signals();

// How long a watch waits, after its job has ended, for the scheduler's final figures.
inline constexpr double longest_accounting_lag_seconds = 16;

}  // namespace jobperf::cli
