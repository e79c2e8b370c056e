#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probe/procfs.hpp"

namespace jobperf::probe {

// The process that started this one in a script: usually a shell.
class Launcher {
 public:
  // Empty where nothing can be stuck waiting for us: on a terminal, below another user's process, and below a
  // `timeout` in the foreground, which waits on purpose.
  static std::optional<Launcher> find();

  int pid() const { return pid_; }
  // What the launcher knows as $!: this process, or the `timeout` above it.
  int child_pid() const { return child_pid_; }
  // Whether the shell has run `exec`, or ended behind a `timeout`. Either way, nobody holds $! any more.
  bool has_forgotten_us() const;
  // Whether its script counts the shell's background commands, as a loop does that keeps N of them running.
  bool counts_its_children() const;

 private:
  Launcher(int pid, int child_pid);

  Procfs procfs_;
  int pid_;
  int child_pid_;
  bool was_shell_;
};

bool counts_background_commands(std::string_view script);

// Where the first 64 files may be that the script names after `source`.
std::vector<std::string> sourced_paths(std::string_view script);

}  // namespace jobperf::probe
