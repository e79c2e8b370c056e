#pragma once

#include <bitset>

#include "os/fd.hpp"

namespace jobperf::os {

// Waits for the same two descriptors again and again, more cheaply than wait_readable() does.
class WaitSet {
 public:
  // Throws std::system_error.
  WaitSet(int first, int second);

  // For each of the two, whether a read would return at once.
  std::bitset<2> wait(double timeout_seconds) const;
  // The wait also ends when `to_write` has room.
  std::bitset<2> wait(double timeout_seconds, int to_write) const;

 private:
  Fd set_;
  std::bitset<2> always_ready_;  // the kernel cannot watch an ordinary file, or one that is closed
};

}  // namespace jobperf::os
