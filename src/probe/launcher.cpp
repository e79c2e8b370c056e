#include "probe/launcher.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "model/text.hpp"
#include "os/signals.hpp"
#include "os/system.hpp"

namespace jobperf::probe {
namespace {

bool is_shell(const Procfs& procfs, int pid) {
  constexpr std::array names{"sh",   "ash", "bash", "busybox", "csh", "dash",
                             "fish", "ksh", "mksh", "tcsh",    "zsh"};
  const std::string name =
      std::filesystem::path(os::read_link(procfs.path(pid, "exe")).value_or("")).filename();
  const std::string stem = name.substr(0, name.find_first_of("-. 0123456789"));  // as of zsh-5.9 and ksh93
  return name.empty() || std::ranges::count(names, stem) > 0;
}

// A shell has its background commands ignore SIGINT. The mask's last digit holds the first four signals.
bool ignores_sigint(const Procfs& procfs, int pid) {
  const std::string status = procfs.file(pid, "status");
  const size_t end = status.find('\n', status.find("SigIgn:"));
  return end != std::string::npos && contains("2367abef", status.substr(end - 1, 1));
}

// A shell opens /dev/null anew for a background command. If a change to our stdin's flags does not show in
// the shell's, the two are not the same.
bool has_own_empty_input(const Procfs& procfs, int shell_pid) {
  if (os::read_link(procfs.path(getpid(), "fd/0")) != "/dev/null") return false;
  const int flags = fcntl(STDIN_FILENO, F_GETFL);
  const std::string before = procfs.file(shell_pid, "fdinfo/0");
  fcntl(STDIN_FILENO, F_SETFL, flags ^ O_APPEND);
  const bool is_own = procfs.file(shell_pid, "fdinfo/0") == before;
  fcntl(STDIN_FILENO, F_SETFL, flags);
  return is_own;
}

// In a pipeline, the signals that the next command ignores tell the same.
bool has_background_reader(const Procfs& procfs, int shell_pid) {
  constexpr double starting_seconds = 0.1;
  const std::string pipe = procfs.pipe(getpid(), STDOUT_FILENO);
  if (pipe.empty() || ignores_sigint(procfs, shell_pid)) return false;
  os::wait_readable({}, starting_seconds);
  return std::ranges::any_of(procfs.children(shell_pid), [&](int pid) {
    return procfs.pipe(pid, STDIN_FILENO) == pipe && ignores_sigint(procfs, pid);
  });
}

// Where a word such as "$SLURM_SUBMIT_DIR/lib.sh" may lead. Only exported variables are known here.
std::vector<std::string> likely_paths(std::string_view typed) {
  std::string path(trim(typed.substr(0, typed.find_first_of(";#"))));
  std::erase_if(path, [](char letter) { return contains("\"'{}", std::string_view(&letter, 1)); });
  if (path.starts_with("~/")) path.replace(0, 1, "$HOME");
  if (const size_t end = path.find('/'); path.starts_with('$') && end != std::string::npos)
    path.replace(0, end, os::environment_variable(path.substr(1, end - 1)));
  return {path, path.substr(0, path.find(' ')), std::filesystem::path(path).filename()};
}

std::string script_text(const std::string& path) {
  constexpr size_t largest_bytes = 1U << 20U;
  try {
    return os::read_ordinary_file(path, largest_bytes);
  } catch (const std::runtime_error&) {
    return "";
  }
}

bool runs_jobs_command(std::string_view line) {
  for (size_t at = line.find("jobs"); at != std::string_view::npos; at = line.find("jobs", at + 1)) {
    const auto before = trim(line.substr(0, at));
    const auto after = line.substr(at + std::string_view("jobs").size(), 1);
    const bool starts_command = before.empty() || contains("(`;{!", before.substr(before.size() - 1)) ||
                                before == "while" || before == "until" || before == "if";
    if (starts_command && contains(" |)`>", after)) return true;
  }
  return false;
}

}  // namespace

// `kill $(jobs -p)` counts nothing, and needs the watch to be listed.
bool counts_background_commands(std::string_view script) {
  return std::ranges::any_of(split(script, '\n'), [](std::string_view line) {
    line = trim(line.substr(0, line.find(" # ")));
    if (line.starts_with('#') || (contains(line, "kill ") && !contains(line, "wc "))) return false;
    return runs_jobs_command(line) || contains(line, "#jobstates") ||
           (contains(line, "$$") && (contains(line, "pgrep ") || contains(line, "--ppid")));
  });
}

std::vector<std::string> sourced_paths(std::string_view script) {
  constexpr size_t most_files = 64;
  std::vector<std::string> paths;
  size_t files = 0;
  for (auto line : split(script, '\n')) {
    line = trim(line);
    if (const auto command = take_until(line, ' '); command != "source" && command != ".") continue;
    std::ranges::move(likely_paths(line), std::back_inserter(paths));
    if (++files == most_files) break;
  }
  return paths;
}

Launcher::Launcher(int pid, int child_pid)
    : pid_(pid),
      child_pid_(child_pid),
      // It may have run `exec` before we got to look.
      was_shell_(is_shell(procfs_, pid) || (os::is_ignored(SIGINT) && !ignores_sigint(procfs_, pid))) {}

std::optional<Launcher> Launcher::find() {
  const Procfs procfs;
  auto child = procfs.stat(getpid());
  if (!child || child->has_terminal) return std::nullopt;
  // `timeout` gives its command the default for SIGINT, so one that finds it ignored was put there by
  // `exec`.
  const auto parent = procfs.stat(child->parent);
  if (parent && parent->name == "timeout" && !os::is_ignored(SIGINT)) {
    if (!has_own_empty_input(procfs, parent->parent) && !has_background_reader(procfs, parent->parent))
      return std::nullopt;
    child = parent;
  }
  const bool is_own_users = os::read_link(procfs.path(child->parent, "cwd")).has_value();
  if (!is_own_users && child->pid == getpid()) return std::nullopt;
  return Launcher(is_own_users ? child->parent : 0, child->pid);
}

bool Launcher::has_forgotten_us() const {
  if (child_pid_ != getpid() && procfs_.stat(child_pid_).value_or(ProcessStat{}).parent != pid_) return true;
  return was_shell_ && !is_shell(procfs_, pid_);
}

// The script is the text after -c, or a file that the shell holds open: bash as 255, dash and zsh from 10 on.
// The files that it names after `source` count too.
bool Launcher::counts_its_children() const {
  std::string script = procfs_.file(pid_, "cmdline");
  std::ranges::replace(script, '\0', '\n');
  for (const char* descriptor : {"fd/255", "fd/10", "fd/11"})
    script += script_text(procfs_.path(pid_, descriptor));
  return counts_background_commands(script) ||
         std::ranges::any_of(sourced_paths(script), [](const std::string& path) {
           return counts_background_commands(script_text(path));
         });
}

}  // namespace jobperf::probe
