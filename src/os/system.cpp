#include "os/system.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <pwd.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <span>
#include <string_view>

#include "os/file.hpp"

namespace jobperf::os {
namespace {

std::optional<std::string> account_field(std::int64_t uid, char* passwd::* field) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(static_cast<uid_t>(uid), &entry, strings.data(), strings.size(), &found);
  return found == nullptr ? std::nullopt : std::optional<std::string>(found->*field);
}

}  // namespace

std::optional<std::string> variable_if_set(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::string environment_variable(const std::string& name) {
  return variable_if_set(name).value_or("");
}

std::vector<std::string> environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

double page_bytes() {
  return static_cast<double>(sysconf(_SC_PAGESIZE));
}

std::vector<int> allowed_cpus(int pid) {
  std::array<cpu_set_t, 8> sets{};
  std::vector<int> cpus;
  if (sched_getaffinity(pid, sizeof sets, sets.data()) != 0) return cpus;
  const auto count = static_cast<size_t>(CPU_COUNT_S(sizeof sets, sets.data()));
  for (size_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets, sets.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::int64_t user_id() {
  return getuid();
}

std::string user_name(std::int64_t uid) {
  return account_field(uid, &passwd::pw_name).value_or(std::to_string(uid));
}

std::string home_folder() {
  const std::string home = environment_variable("HOME");
  return home.empty() ? account_field(user_id(), &passwd::pw_dir).value_or("") : home;
}

std::string own_executable() {
  constexpr std::string_view replaced = " (deleted)";
  std::string path = read_link("/proc/self/exe").value_or("jobperf");
  if (path.ends_with(replaced)) path.resize(path.size() - replaced.size());
  return path;
}

void volunteer_for_oom_kill() {
  write_all(Fd(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)).get(), "1000");
}

void hide_last_arguments(const std::vector<std::string>& words) {
  // The kernel shows the block of memory in which it put the arguments, and that starts with the program's
  // name.
  const std::span line(program_invocation_name, read_file("/proc/self/cmdline").value_or("").size());
  size_t bytes = 0;
  for (const auto& word : words) bytes += word.size() + 1;
  if (bytes < line.size()) std::ranges::fill(line.last(bytes), '\0');
}

void limit_thread_stacks() {
  constexpr size_t stack_bytes = 8U << 20U;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

std::optional<std::string> find_program(const std::string& name) {
  const std::string folders = environment_variable("PATH");
  for (size_t start = 0; start < folders.size();) {
    const size_t end = std::min(folders.find(':', start), folders.size());
    std::string path = folders.substr(start, end - start) + "/" + name;
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0) {
      return path;
    }
    start = end + 1;
  }
  return std::nullopt;
}

std::optional<TerminalSize> terminal_size(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return std::nullopt;
  if (size.ws_col == 0 || size.ws_row == 0) return TerminalSize{};
  return TerminalSize{size.ws_col, size.ws_row};
}

Audience audience_of(int fd) {
  // Only the controlling terminal is private: `srun --unbuffered` writes a job's log through another one.
  if (tcgetpgrp(fd) >= 0) return Audience::owner;
  struct stat status{};
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) return Audience::unknown;
  return status.st_uid == geteuid() && (status.st_mode & (S_IRGRP | S_IROTH)) == 0 ? Audience::owner
                                                                                   : Audience::others;
}

bool has_terminal() {
  return static_cast<bool>(Fd(open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)));
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = environment_variable(name);
    if (locale.empty()) continue;
    return locale.find("UTF") != std::string::npos || locale.find("utf") != std::string::npos;
  }
  return false;
}

}  // namespace jobperf::os
