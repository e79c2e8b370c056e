#pragma once

#include "os/fd.hpp"
#include "os/signals.hpp"

namespace jobperf::cli {

// Keeps a watch that runs inside its own job from holding up that job's script, or outliving it.
//
// A bare `wait` waits for every child of the shell, so the process that the shell knows as $! is only a
// stand-in, and its child does the watching. The stand-in passes `kill $!` on. When the shell waits and has
// nothing else to wait for, it exits, and the watch goes on without it.
class ScriptGuard {
 public:
  // For a watch from outside the job: guards nothing.
  ScriptGuard() = default;
  // Returns in the process that is to watch. Call it before any thread starts.
  static ScriptGuard start(int script_pid, const os::SignalReader& stop_signals);

  // Ask says_stop() when the descriptor is readable, or the time has come.
  int fd() const { return from_stand_in_.get(); }
  double next_check_time() const;
  bool says_stop();
  bool script_has_ended() const;

 private:
  int script_pid_ = 0;
  os::Fd from_stand_in_;
};

}  // namespace jobperf::cli
