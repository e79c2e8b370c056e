#include "os/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "os/clock.hpp"
#include "os/exit_status.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"

namespace jobperf::os {
namespace {

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// If this process started with stdin, stdout or stderr closed, a new pipe gets that descriptor's number.
Fd above_standard_streams(const Fd& fd) {
  return Fd(fcntl(fd.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? signal_status_base + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace

void Command::set(const std::string& variable, const std::string& value) {
  std::erase_if(environment, [&](const std::string& entry) { return entry.starts_with(variable + "="); });
  environment.push_back(variable + "=" + value);
}

int spawn(const Command& command, const std::function<void()>& prepare) {
  std::string line = "running";
  for (const auto& argument : command.arguments) line += " " + argument;
  debug(line);

  Command copy = command;
  const auto arguments = c_strings(copy.arguments);
  const auto environment = c_strings(copy.environment);
  Pipe failure = make_pipe();
  failure.writer = above_standard_streams(failure.writer);
  const int pid = fork();
  if (pid < 0) throw_errno("cannot start " + command.arguments.front());
  if (pid == 0) {
    prepare();
    restore_signal_mask();
    execvpe(arguments.front(), arguments.data(), environment.data());
    const int error = errno;
    _exit(write(failure.writer.get(), &error, sizeof error) < 0 ? 2 : 1);
  }

  failure.writer.close();
  int error = 0;
  if (read(failure.reader.get(), &error, sizeof error) != sizeof error) return pid;
  waitpid(pid, nullptr, 0);
  errno = error;
  throw_errno("cannot run " + command.arguments.front());
}

void become(const Command& command) {
  Command copy = command;
  restore_signal_mask();
  execvpe(copy.arguments.front().c_str(), c_strings(copy.arguments).data(),
          c_strings(copy.environment).data());
  throw_errno("cannot run " + command.arguments.front());
}

int run_in_foreground(const Command& command, OnTerminate on_terminate) {
  const SignalReader signals({SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2});
  (void)std::signal(SIGCHLD, SIG_DFL);
  const int pid = spawn(command, [] {});
  int status = 0;
  while (waitpid(pid, &status, WNOHANG) == 0) {
    wait_readable({signals.fd()}, 3600);
    const auto signal = signals.take();
    // A terminal's signals go to the whole process group, so the command has had them already.
    if (!signal || signal->number == SIGCHLD || (signal->from_kernel && signal->number != SIGHUP)) continue;
    kill(pid, signal->number);
    if (signal->number == SIGTERM && on_terminate == OnTerminate::hang_up_too && isatty(STDIN_FILENO) != 0)
      kill(pid, SIGHUP);
  }
  return shell_status(status);
}

Helper::Helper(const Command& command, Lifetime lifetime) {
  Pipe input = make_pipe();
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  const Fd child_input = above_standard_streams(input.reader);
  const Fd child_output = above_standard_streams(output.writer);
  const Fd child_errors = above_standard_streams(errors.writer);
  (void)std::signal(SIGCHLD, SIG_DFL);  // if it was inherited as ignored, exit statuses would be lost
  pid_ = spawn(command, [&] {
    setsid();
    if (lifetime == Lifetime::dies_with_parent) prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(child_input.get(), STDIN_FILENO);
    dup2(child_output.get(), STDOUT_FILENO);
    dup2(child_errors.get(), STDERR_FILENO);
  });
  input_ = std::move(input.writer);
  output_ = std::move(output.reader);
  errors_ = std::move(errors.reader);
  set_nonblocking(input_.get());
}

Helper::~Helper() {
  if (wait(0)) return;
  kill(-pid_, SIGKILL);
  wait(1);  // no longer: a process stuck on a dead file system cannot be killed
}

std::optional<int> Helper::wait(double timeout_seconds) {
  constexpr std::chrono::microseconds longest_pause(20'000);
  const double deadline = now() + timeout_seconds;
  for (std::chrono::microseconds pause(50); !status_; pause = std::min(pause * 2, longest_pause)) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) != 0) {
      status_ = shell_status(status);
    } else if (now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(pause);
    }
  }
  return status_;
}

void Helper::signal(int number) const {
  if (!status_) kill(pid_, number);
}

}  // namespace jobperf::os
