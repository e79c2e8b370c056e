#include "probe/waiting_shell.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "model/text.hpp"
#include "probe/kernel_text.hpp"

namespace jobperf::probe {
namespace {

// Empty unless the descriptor is a pipe.
std::string pipe_of(const Procfs& procfs, int pid, const char* descriptor) {
  const auto target = os::read_link(procfs.path(pid, std::string("fd/") + descriptor)).value_or("");
  return target.starts_with("pipe:") ? target : "";
}

// Removes the processes that read, directly or down a pipeline, what `source` writes. True if there were any.
bool remove_readers(const Procfs& procfs, int source, std::vector<int>& pids) {
  bool found = false;
  for (const char* descriptor : {"1", "2"}) {
    const std::string pipe = pipe_of(procfs, source, descriptor);
    const auto reader = std::ranges::find_if(
        pids, [&](int pid) { return !pipe.empty() && pipe_of(procfs, pid, "0") == pipe; });
    if (reader == pids.end()) continue;
    const int pid = *reader;
    pids.erase(reader);
    remove_readers(procfs, pid, pids);
    found = true;
  }
  return found;
}

}  // namespace

WaitingShell::WaitingShell(int shell_pid, int own_pid)
    : shell_pid_(shell_pid), own_pid_(own_pid), status_(procfs_.path(shell_pid, "status")) {}

bool WaitingShell::is_in_script(int pid) {
  const Procfs procfs;
  const auto own = procfs.stat(pid);
  if (!own || own->has_terminal) return false;
  const bool is_limited = procfs.stat(own->parent).value_or(ProcessStat{}).name ==
                          "timeout";  // `timeout` waits for us on purpose
  return !is_limited && os::read_link(procfs.path(own->parent, "cwd")).has_value();
}

Awaited WaitingShell::awaited() {
  // Whatever a child of the shell does to end its wait also wakes it, so one look for each sleep is enough.
  const auto status = status_.read();
  const auto wakeups = keyed_value(status, "voluntary_ctxt_switches");
  if (std::exchange(wakeups_, wakeups) != wakeups || !contains(status, "State:\tS")) {
    examined_ = false;
    return Awaited::something_else;
  }
  if (std::exchange(examined_, true)) return Awaited::something_else;

  // bash waits in wait4, dash and zsh in sigsuspend. Some kernels do not say.
  const std::string channel = procfs_.file(shell_pid_, "wchan");
  const bool waits = channel.size() <= 1 || contains(channel, "do_wait") || contains(channel, "sigsuspend");
  return waits ? examine_children() : Awaited::something_else;
}

Awaited WaitingShell::examine_children() const {
  auto others = procfs_.children(shell_pid_);
  remove_readers(procfs_, shell_pid_, others);  // as after `exec > >(tee log)`
  const bool has_readers = remove_readers(procfs_, own_pid_, others);
  for (const int pid : std::vector(others)) {
    const auto process = procfs_.stat(pid);
    if (pid != own_pid_ && process && process->state != 'Z' && !procfs_.is_monitor(*process)) continue;
    std::erase(others, pid);
    remove_readers(procfs_, pid, others);
  }
  if (!others.empty()) return Awaited::something_else;
  return has_readers ? Awaited::only_our_readers : Awaited::only_us;
}

}  // namespace jobperf::probe
