#pragma once

#include <string>
#include <vector>

#include "os/fd.hpp"
#include "os/signals.hpp"
#include "probe/shared_pipe.hpp"

namespace jobperf::cli {

// Keeps a watch that runs inside its own job from holding up that job's script, or outliving it.
//
// A bare `wait` waits for every child of the shell, so the process that the shell knows as $! is only a
// stand-in, and its child does the watching. The stand-in passes `kill $!` on. When it is in the shell's way,
// it exits, and the watch goes on without it. A pipe that the watch has inherited is let go in the same way.
class ScriptGuard {
 public:
  // For a watch from outside the job: guards nothing.
  ScriptGuard() = default;
  // Only says stop when that descriptor is readable.
  explicit ScriptGuard(os::Fd stop) : stop_(std::move(stop)) {}
  // Returns in the process that is to watch. Call it before any thread starts. Of the descriptors that were
  // inherited it keeps the standard streams, and the one that `output_path` may name.
  static ScriptGuard start(int script_pid, const os::SignalReader& stop_signals,
                           const std::string& output_path);

  // Ask says_stop() when the descriptor is readable, or the time has come.
  int fd() const { return stop_ ? stop_.get() : from_stand_in_.get(); }
  double next_check_time() const;
  bool says_stop();
  bool script_has_ended() const;

  // After says_stop(): whether that is only because someone waits for the end of our stdout. The watch may
  // then write its last words, call release_output(), and go on.
  bool wants_only_output() const { return is_output_wanted_ && !has_stopped_; }
  void release_output();

 private:
  void hear_stand_in();
  void check_pipes();

  int script_pid_ = 0;
  int launcher_pid_ = 0;  // the shell that started the watch; 0 if it had gone by then
  os::Fd stop_;
  os::Fd from_stand_in_;
  std::vector<probe::SharedPipe> pipes_;
  bool is_output_wanted_ = false;
  bool has_stopped_ = false;
};

}  // namespace jobperf::cli
