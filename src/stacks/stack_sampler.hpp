#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace jobperf::stacks {

struct Frame {
  std::string_view
      function;  // demangled, without parameters or a @version; empty if unknown; at most 200 bytes
  std::string_view
      file;  // base name of the mapped file, without " (deleted)"; empty for code made at run time
};

struct StackSample {
  int pid = 0;
  int thread = 0;
  std::span<const Frame> frames;     // innermost first, at least one; valid during the call only
  bool follows_system_call = false;  // the instruction before the sampled one is a system call
  bool is_whole = false;             // unwinding reached the thread's outermost frame
};

// Samples the user-mode stacks of running threads of the same user, without stopping them. Names are bytes
// from the job's files, so they must be made printable before they are shown.
class StackSampler {
 public:
  static constexpr double samples_a_second = 31;  // of a thread's CPU time
  static constexpr double drain_seconds = 0.08;   // call drain this often, or samples are lost

  StackSampler();
  ~StackSampler();

  // Empty if the thread is now sampled, else the reason, in lower-case words for a user.
  std::string watch(int pid, int thread);
  // Frees the ring, with any samples in it. A thread that has ended keeps its ring until then.
  void forget(int thread);
  // `take` must not call watch or forget.
  void drain(const std::function<void(const StackSample&)>& take);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace jobperf::stacks
