#pragma once

#include <bitset>

#include "os/fd.hpp"

namespace jobperf::os {

// Waits for the same few descriptors again and again, more cheaply than wait_readable() does.
class WaitSet {
 public:
  using Ready = std::bitset<3>;

  // The third may be -1. Throws std::system_error.
  WaitSet(int first, int second, int third);

  // For each of them, whether a read would return at once.
  Ready wait(double timeout_seconds) const;
  // The wait also ends when `to_write` has room.
  Ready wait(double timeout_seconds, int to_write) const;

 private:
  Fd set_;
  Ready always_ready_;  // the kernel cannot watch an ordinary file, or one that is closed
};

}  // namespace jobperf::os
