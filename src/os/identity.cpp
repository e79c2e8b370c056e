#include "os/identity.hpp"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <sstream>

#include "os/file.hpp"

namespace jobperf::os {
namespace {

// Names this boot and PID namespace, outside of which a pid means nothing. Empty if either is unknown.
std::string pid_scope() {
  const std::string boot = boot_id();
  struct stat space{};
  const bool proc_is_ours = read_link("/proc/self") == std::to_string(getpid());
  if (boot.empty() || !proc_is_ours || stat("/proc/self/ns/pid", &space) != 0) return "";
  return boot + "-" + std::to_string(space.st_ino);
}

// The start time tells a process from a later one with the same pid. Empty if /proc hides the process.
std::string start_ticks(int pid) {
  constexpr int fields_after_state = 19;
  const auto text = read_file("/proc/" + std::to_string(pid) + "/stat");
  if (!text || text->empty()) return "";
  std::istringstream fields(text->substr(text->rfind(')') + 1));
  std::string field;
  if (fields >> field && field == "Z") return "ended";
  for (int skipped = 0; skipped < fields_after_state; ++skipped) fields >> field;
  return field;
}

}  // namespace

std::string boot_id() {
  const std::string line = read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return line.substr(0, line.find('\n'));
}

std::string new_process_token() {
  return pid_scope() + "_" + std::to_string(getpid()) + "_" + start_ticks(getpid()) + "_" + random_hex(6);
}

Liveness liveness_of(std::string_view process_token) {
  std::istringstream fields{std::string(process_token)};
  std::string scope;
  std::string ticks;
  int pid = 0;
  std::getline(fields, scope, '_');
  (fields >> pid).ignore();
  std::getline(fields, ticks, '_');
  if (scope.empty() || pid <= 0 || scope != pid_scope()) return Liveness::unknown;
  if (kill(pid, 0) != 0 && errno == ESRCH) return Liveness::dead;
  const std::string present = start_ticks(pid);
  if (present.empty()) return Liveness::unknown;
  return present == ticks ? Liveness::alive : Liveness::dead;
}

std::string random_hex(size_t bytes) {
  std::string raw(bytes, '\0');
  if (getrandom(raw.data(), raw.size(), 0) != static_cast<ssize_t>(bytes))
    throw_errno("cannot get random bytes");
  std::string hex;
  for (const char character : raw) {
    constexpr std::string_view digits = "0123456789abcdef";
    const auto byte = static_cast<unsigned char>(character);
    hex += {digits[byte / 16], digits[byte % 16]};
  }
  return hex;
}

}  // namespace jobperf::os
