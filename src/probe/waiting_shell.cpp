#include "probe/waiting_shell.hpp"

#include <algorithm>
#include <utility>

#include "model/text.hpp"
#include "probe/kernel_text.hpp"

namespace jobperf::probe {
namespace {

std::vector<std::string> output_pipes(const Procfs& procfs, int pid) {
  return {procfs.pipe(pid, 1), procfs.pipe(pid, 2)};
}

// Removes the processes that read those pipes, directly or down a pipeline. True if there were any.
bool remove_readers(const Procfs& procfs, const std::vector<std::string>& pipes, std::vector<int>& pids) {
  bool found = false;
  for (const std::string& pipe : pipes) {
    const auto reader =
        std::ranges::find_if(pids, [&](int pid) { return !pipe.empty() && procfs.pipe(pid, 0) == pipe; });
    if (reader == pids.end()) continue;
    const int pid = *reader;
    pids.erase(reader);
    remove_readers(procfs, output_pipes(procfs, pid), pids);
    found = true;
  }
  return found;
}

bool only_watches(const Procfs& procfs, const ProcessStat& process) {
  if (process.name != "timeout") return procfs.is_monitor(process);
  const auto children = procfs.children(process.pid);
  return children.size() == 1 && procfs.is_monitor(procfs.stat(children.front()).value_or(ProcessStat{}));
}

}  // namespace

WaitingShell::WaitingShell(Procfs procfs, int shell_pid, int own_pid)
    : procfs_(std::move(procfs)),
      shell_pid_(shell_pid),
      own_pid_(own_pid),
      own_pipes_(output_pipes(procfs_, own_pid)),
      status_(procfs_.path(shell_pid, "status")) {}

bool WaitingShell::has_our_readers() const {
  auto others = procfs_.children(shell_pid_);
  remove_readers(procfs_, output_pipes(procfs_, shell_pid_), others);
  return remove_readers(procfs_, own_pipes_, others);
}

Awaited WaitingShell::awaited() {
  // Whatever a child of the shell does to end its wait also wakes it, so one look for each sleep is enough.
  const auto status = status_.read();
  const auto wakeups = keyed_value(status, "voluntary_ctxt_switches");
  if (std::exchange(wakeups_, wakeups) != wakeups || !contains(status, "State:\tS")) {
    found_.reset();
    return Awaited::something_else;
  }
  if (found_) return *found_;

  // bash waits in wait4, dash and zsh in sigsuspend. Some kernels do not say.
  const std::string channel = procfs_.file(shell_pid_, "wchan");
  const bool waits = channel.size() <= 1 || contains(channel, "do_wait") || contains(channel, "sigsuspend");
  // Its command may end during this look, so the answer holds only if it still sleeps at the next call.
  found_ = waits ? examine_children() : Awaited::something_else;
  return Awaited::something_else;
}

Awaited WaitingShell::examine_children() const {
  auto others = procfs_.children(shell_pid_);
  remove_readers(procfs_, output_pipes(procfs_, shell_pid_), others);  // as after `exec > >(tee log)`
  const bool has_readers = remove_readers(procfs_, own_pipes_, others);
  for (const int pid : std::vector(others)) {
    const auto process = procfs_.stat(pid);
    if (pid != own_pid_ && process && process->state != 'Z' && !only_watches(procfs_, *process)) continue;
    std::erase(others, pid);
    remove_readers(procfs_, output_pipes(procfs_, pid), others);
  }
  if (!others.empty()) return Awaited::something_else;
  return has_readers ? Awaited::only_our_readers : Awaited::only_us;
}

}  // namespace jobperf::probe
