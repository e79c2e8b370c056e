#include "cli/script_guard.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <limits>

#include "cli/output.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "probe/waiting_shell.hpp"

namespace jobperf::cli {
namespace {

constexpr double shell_check_seconds = 0.25;
constexpr double script_check_seconds = 1;

bool is_alive(int pid) {
  return kill(pid, 0) == 0 || errno != ESRCH;
}

// The watcher stops when `to_watcher` closes, unless a byte came first.
[[noreturn]] void stand_in(int watcher, os::Fd to_watcher, const os::SignalReader& stop_signals) {
  const os::SignalReader child_exits({SIGCHLD});
  probe::WaitingShell shell(getppid(), getpid());
  int status = 0;
  while (waitpid(watcher, &status, WNOHANG) == 0) {
    os::wait_readable({stop_signals.fd(), child_exits.fd()}, shell_check_seconds);
    child_exits.take();
    if (stop_signals.take()) kill(watcher, SIGTERM);
    const auto awaited = shell.awaited();
    if (awaited == probe::Awaited::only_our_readers) to_watcher.close();
    if (awaited == probe::Awaited::only_us && os::write_all(to_watcher.get(), "!")) _exit(0);
  }
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

}  // namespace

ScriptGuard ScriptGuard::start(int script_pid, const os::SignalReader& stop_signals) {
  ScriptGuard guard;
  if (script_pid > 0 && is_alive(script_pid)) guard.script_pid_ = script_pid;  // a container may hide it
  if (script_pid == getpid() && !os::terminal_size(STDOUT_FILENO)) {
    complain(
        "As a step of its own, this watch ends only with the job, so the script must not wait for it; plain "
        "'jobperf -w &' reaches every node.");
  }
  if (!probe::WaitingShell::is_in_script(getpid())) return guard;

  os::Pipe pipe = os::make_pipe();
  (void)std::signal(SIGCHLD, SIG_DFL);
  const int watcher = fork();
  if (watcher < 0) os::throw_errno("cannot start the watch");
  if (watcher > 0) {
    pipe.reader.close();
    stand_in(watcher, std::move(pipe.writer), stop_signals);
  }
  guard.from_stand_in_ = std::move(pipe.reader);
  os::set_nonblocking(guard.fd());
  return guard;
}

double ScriptGuard::next_check_time() const {
  return script_pid_ > 0 ? os::now() + script_check_seconds : std::numeric_limits<double>::infinity();
}

bool ScriptGuard::says_stop() {
  std::string word;
  if (from_stand_in_ && !os::read_some(fd(), word)) return true;
  if (!word.empty()) from_stand_in_.close();
  return script_has_ended();
}

bool ScriptGuard::script_has_ended() const {
  return script_pid_ > 0 && !is_alive(script_pid_);
}

}  // namespace jobperf::cli
