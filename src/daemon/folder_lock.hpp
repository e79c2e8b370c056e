#pragma once

#include <sys/file.h>

#include <cerrno>

#include "os/clock.hpp"
#include "os/fd.hpp"

namespace jobperf::daemon {

// The lock lasts while the descriptor stays open. False, with errno set, if it cannot be had in that time.
inline bool lock_within(const os::Fd& folder, double seconds) {
  constexpr double pause_seconds = 0.005;
  const double deadline = os::now() + seconds;
  while (flock(folder.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || os::now() >= deadline) return false;
    os::wait_readable({}, pause_seconds);
  }
  return true;
}

}  // namespace jobperf::daemon
