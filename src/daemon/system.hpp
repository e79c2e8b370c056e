#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "os/clock.hpp"
#include "os/system.hpp"

namespace jobperf::daemon {

// The node's clock and files as the daemon's core sees them. Tests pass in their own.
struct System {
  std::string root;  // goes before /proc and /sys
  std::function<double()> time = os::system_time;
  std::function<double()> boot_time = os::boot_time;
  std::function<std::string(std::int64_t)> user_name = os::user_name;
};

}  // namespace jobperf::daemon
