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
  std::function<void()> news = [] {};  // when the monitor has any, or is poked
};

// Returns when the job has ended, `stop_fd` is readable or the guard says so. Throws Error when neither the
// scheduler nor the samplers answer any more.
void follow(Monitor& monitor, double rate_seconds, int stop_fd, ScriptGuard& guard, const WatchHooks& hooks);

// Those that end a watch, but for any that were inherited as ignored.
std::vector<int> stop_signals();

// For which a watch waits once its job has ended.
inline constexpr double longest_accounting_lag_seconds = 16;

}  // namespace jobperf::cli
