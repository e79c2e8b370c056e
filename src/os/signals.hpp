#pragma once

#include <optional>
#include <vector>

#include "os/fd.hpp"

namespace jobperf::os {

// Signals are blocked, never ignored or handled, so that a child can start exactly as this process did.
void block_signals(const std::vector<int>& signals);
// Gives a child, between fork and exec, the signal mask that this process started with.
void restore_signal_mask();

bool is_ignored(int signal);
// All that others may send and that can be blocked, but for those that stop and continue a process.
std::vector<int> outside_signals();

// Ends this process as the signal would have, without a core dump.
[[noreturn]] void die_of(int signal);

// From now on, the process ends after that long, whatever it is waiting for.
void die_within(unsigned seconds);

// Readable once the process has ended. Empty before Linux 5.3, or if it has gone.
Fd exit_notice(int pid);

// Stops this process as Ctrl-Z would have, and returns when it goes on.
void suspend();

struct Signal {
  int number = 0;
  bool from_kernel = false;  // such as Ctrl-C, which the terminal sends to the whole process group
  int sender = 0;
  bool from_another_user = false;  // such as the scheduler
};

// Blocks the signals permanently and delivers them through a descriptor. Make it before any thread starts.
class SignalReader {
 public:
  explicit SignalReader(const std::vector<int>& signals);
  int fd() const { return fd_.get(); }
  std::optional<Signal> take() const;

 private:
  Fd fd_;
};

}  // namespace jobperf::os
