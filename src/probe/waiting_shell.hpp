#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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
  // `own_pid` is the shell's child: that process itself, or one that only waits for it.
  WaitingShell(Procfs procfs, int shell_pid, int own_pid);

  // Whether another of the shell's children reads what we write, as in `jobperf -w | tee log &`.
  bool has_our_readers() const;

  // Call it regularly. A shell counts as waiting only if it has slept through three calls.
  Awaited awaited();

 private:
  Awaited examine_children() const;

  Procfs procfs_;
  int shell_pid_;
  int own_pid_;
  std::vector<std::string> own_pipes_;
  os::KernelFile status_;
  std::optional<double> wakeups_;
  std::optional<Awaited> found_;  // in its present sleep
};

}  // namespace jobperf::probe
