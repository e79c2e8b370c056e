#pragma once

#include <cstdint>
#include <optional>

#include "os/file.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

enum class Awaited : std::uint8_t {
  something_else,    // or nothing
  only_us,           // and other monitors
  only_our_readers,  // the rest of our pipeline, which ends only when we do
};

// Tells whether the shell that started a process is stuck waiting for it.
class WaitingShell {
 public:
  WaitingShell(int shell_pid, int own_pid);

  // Whether the process has no terminal, and a parent of its own user.
  static bool is_in_script(int pid);

  // Call it regularly. A shell counts as waiting only if it has slept from one call to the next.
  Awaited awaited();

 private:
  Awaited examine_children() const;

  Procfs procfs_;
  int shell_pid_;
  int own_pid_;
  os::KernelFile status_;
  std::optional<double> wakeups_;
  bool examined_ = false;
};

}  // namespace jobperf::probe
