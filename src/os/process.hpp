#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace jobperf::os {

struct Command {
  std::vector<std::string> arguments;  // the first is looked up in PATH
  std::vector<std::string> environment;

  void set(const std::string& variable, const std::string& value);
};

// Starts the command with this process's streams. `prepare` runs in the child and may only make system
// calls. Throws std::system_error if the program cannot be run.
int spawn(const Command& command, const std::function<void()>& prepare);

// Turns this process into the command, with the signal mask that it started with. Throws std::system_error.
[[noreturn]] void become(const Command& command);

// An interactive shell ignores SIGTERM, and would hold a job's node until it is killed.
enum class OnTerminate : bool { pass_on, hang_up_too };

// Runs the command, passes signals on, and returns its status as a shell would. Throws std::system_error.
int run_in_foreground(const Command& command, OnTerminate on_terminate);

// A helper program behind three pipes, in a session of its own so that the terminal's signals miss it.
// It and its children are killed if they still run when this is destroyed.
class Helper {
 public:
  // With ends_with_input the helper may outlive this process, and must exit when its stdin closes.
  enum class Lifetime : bool { dies_with_parent, ends_with_input };

  Helper(const Command& command, Lifetime lifetime);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper();

  Fd& input() { return input_; }
  Fd& output() { return output_; }
  Fd& errors() { return errors_; }

  // The exit status as a shell gives it, if it ends within the time.
  std::optional<int> wait(double timeout_seconds);
  void signal(int number) const;

 private:
  int pid_ = 0;
  std::optional<int> status_;
  Fd input_;
  Fd output_;
  Fd errors_;
};

}  // namespace jobperf::os
