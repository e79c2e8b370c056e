#include "cli/script_guard.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <limits>

#include "cli/output.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "probe/launcher.hpp"
#include "probe/waiting_shell.hpp"

namespace jobperf::cli {
namespace {

constexpr double shell_check_seconds = 0.25;
constexpr double script_check_seconds = 1;

// What the stand-in says as it exits. If it says neither, it was killed, and the watch stops too.
constexpr std::string_view go_on = "!";
constexpr std::string_view go_on_without_output = ">";

bool is_alive(int pid) {
  return kill(pid, 0) == 0 || errno != ESRCH;
}

// The script may wait for the end of a pipe, or for a lock, that it passed on without meaning to. Our own
// descriptors close on exec, and inherited ones do not.
void close_inherited_descriptors(const std::string& kept_path) {
  if (isatty(STDIN_FILENO) == 0) os::discard_stream(STDIN_FILENO);
  for (const auto& name : os::list_names("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(name).value_or(0));
    if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && !kept_path.ends_with("/fd/" + name)) close(fd);
  }
}

// Empty while the shell is not held up by us.
std::string_view parting_word(const probe::Launcher& launcher, probe::WaitingShell& shell,
                              bool takes_a_slot) {
  if (takes_a_slot) return shell.has_our_readers() ? go_on_without_output : go_on;
  if (launcher.has_forgotten_us()) return go_on;
  const auto awaited = shell.awaited();
  if (awaited == probe::Awaited::something_else) return "";
  return awaited == probe::Awaited::only_us ? go_on : go_on_without_output;
}

// After `kill $!`, a `wait` is for the final report, so from then on the stand-in stays to the end.
[[noreturn]] void stand_in(int watcher, const os::Fd& to_watcher, const probe::Launcher& launcher,
                           const os::SignalReader& stop_signals) {
  const os::SignalReader child_exits({SIGCHLD});
  probe::WaitingShell shell(probe::Procfs(), launcher.pid(), launcher.child_pid());
  const bool takes_a_slot = launcher.counts_its_children();
  // The other commands of a pipeline need a moment to start.
  if (takes_a_slot && probe::SharedPipe::of(STDOUT_FILENO)) os::wait_readable({}, shell_check_seconds);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) os::discard_stream(stream);
  bool is_stopping = false;
  int status = 0;
  while (waitpid(watcher, &status, WNOHANG) == 0) {
    const auto word = parting_word(launcher, shell, takes_a_slot);
    // `scancel --full --signal` means the others for the job's own programs.
    while (const auto signal = stop_signals.take()) {
      if (signal->number != SIGTERM && signal->from_another_user) continue;
      kill(watcher, SIGTERM);
      is_stopping = true;
    }
    if (!is_stopping && !word.empty() && os::write_all(to_watcher.get(), word)) _exit(0);
    os::wait_readable({stop_signals.fd(), child_exits.fd()}, shell_check_seconds);
    child_exits.take();
  }
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

}  // namespace

ScriptGuard ScriptGuard::start(int script_pid, const os::SignalReader& stop_signals,
                               const std::string& output_path) {
  ScriptGuard guard;
  if (script_pid > 0 && is_alive(script_pid)) guard.script_pid_ = script_pid;  // a container may hide it
  if (script_pid == getpid() && !os::terminal_size(STDOUT_FILENO)) {
    complain(
        "As a step of its own, this watch ends only with the job, so the script must not wait for it; plain "
        "'jobperf -w &' reaches every node.");
  }
  const auto launcher = probe::Launcher::find();
  const bool is_orphan = script_pid != getpid() && getsid(0) != getpid() &&
                         !os::read_link(probe::Procfs().path(getppid(), "cwd"));
  guard.launcher_pid_ = launcher ? launcher->pid() : (is_orphan ? 0 : getppid());
  close_inherited_descriptors(output_path);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (auto pipe = probe::SharedPipe::of(stream)) guard.pipes_.push_back(std::move(*pipe));
  }
  if (!launcher) return guard;

  os::Pipe pipe = os::make_pipe();
  (void)std::signal(SIGCHLD, SIG_DFL);
  const int watcher = fork();
  if (watcher < 0) os::throw_errno("cannot start the watch");
  if (watcher > 0) {
    pipe.reader.close();
    stand_in(watcher, pipe.writer, *launcher, stop_signals);
  }
  setpgid(0, 0);  // signals for the script's whole group reach only the stand-in
  guard.from_stand_in_ = std::move(pipe.reader);
  os::set_nonblocking(guard.fd());
  return guard;
}

double ScriptGuard::next_check_time() const {
  if (!pipes_.empty()) return os::now() + shell_check_seconds;
  return script_pid_ > 0 ? os::now() + script_check_seconds : std::numeric_limits<double>::infinity();
}

void ScriptGuard::hear_stand_in() {
  std::string word;
  if (from_stand_in_ && !os::read_some(fd(), word)) has_stopped_ = true;
  if (!word.empty()) from_stand_in_.close();
  if (word == go_on_without_output) is_output_wanted_ = true;
}

void ScriptGuard::check_pipes() {
  const bool launcher_has_gone =
      probe::Procfs().stat(launcher_pid_).value_or(probe::ProcessStat{.state = 'Z'}).state == 'Z';
  for (auto pipe = pipes_.begin(); pipe != pipes_.end() && !is_output_wanted_;) {
    if (!pipe->is_held_up(launcher_has_gone, script_pid_)) {
      ++pipe;
    } else if (pipe->stream() == STDOUT_FILENO) {
      is_output_wanted_ = true;
    } else {
      os::discard_stream(pipe->stream());
      pipe = pipes_.erase(pipe);
    }
  }
}

bool ScriptGuard::says_stop() {
  hear_stand_in();
  if (!pipes_.empty()) check_pipes();
  has_stopped_ = has_stopped_ || script_has_ended() || (stop_ && os::wait_readable({stop_.get()}, 0).front());
  return has_stopped_ || is_output_wanted_;
}

void ScriptGuard::release_output() {
  for (const auto& pipe : pipes_) os::discard_stream(pipe.stream());
  pipes_.clear();
  is_output_wanted_ = false;
}

bool ScriptGuard::script_has_ended() const {
  return script_pid_ > 0 && !is_alive(script_pid_);
}

}  // namespace jobperf::cli
