#include "probe/procfs.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "model/sampler_options.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "probe/kernel_text.hpp"
#include "probe/wary_reads.hpp"

namespace jobperf::probe {
namespace {

double ticks_a_second() {
  static const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  return ticks;
}

template <class Texts>
std::vector<int> numbers_among(const Texts& texts) {
  std::vector<int> numbers;
  for (const auto& text : texts) {
    if (const auto number = parse_integer(text)) numbers.push_back(static_cast<int>(*number));
  }
  return numbers;
}

std::optional<ProcessIo> parse_io(std::string_view text) {
  const auto read = keyed_value(text, "rchar");
  const auto written = keyed_value(text, "wchar");
  if (!read || !written) return std::nullopt;
  return ProcessIo{*read, *written, keyed_value(text, "read_bytes").value_or(0),
                   keyed_value(text, "write_bytes").value_or(0)};
}

bool has_entry(std::string_view nul_separated, std::string_view entry) {
  const auto entries = split(nul_separated, '\0');
  return std::ranges::find(entries, entry) != entries.end();
}

}  // namespace

std::optional<ProcessStat> parse_process_stat(std::string_view text) {
  // The name may itself hold spaces and brackets.
  const size_t name_start = text.find(" (");
  const size_t name_end = text.rfind(") ");
  if (name_start == std::string_view::npos || name_end == std::string_view::npos || name_end < name_start) {
    return std::nullopt;
  }
  std::array<std::string_view, 34> fields;  // numbered as in proc(5)
  auto rest = text.substr(name_end + 2);
  for (size_t i = 3; i < fields.size(); ++i) fields.at(i) = take_until(rest, ' ');
  if (fields[3].empty() || fields[22].empty()) return std::nullopt;

  constexpr std::int64_t forked_without_exec = 0x40;
  static const double page_bytes = os::page_bytes();
  const auto integer = [&](size_t field) { return parse_integer(fields.at(field)).value_or(0); };
  const auto seconds = [&](size_t field) { return static_cast<double>(integer(field)) / ticks_a_second(); };
  return ProcessStat{.pid = static_cast<int>(parse_integer(text.substr(0, name_start)).value_or(0)),
                     .parent = static_cast<int>(integer(4)),
                     .session = static_cast<int>(integer(6)),
                     .name = std::string(text.substr(name_start + 2, name_end - name_start - 2)),
                     .state = fields[3].front(),
                     .has_terminal = fields[7] != "0",
                     .is_forked_copy = (integer(9) & forked_without_exec) != 0,
                     .own_cpu_seconds = seconds(14) + seconds(15),
                     .children_cpu_seconds = seconds(16) + seconds(17),
                     .threads = static_cast<double>(integer(20)),
                     .resident_bytes = static_cast<double>(integer(24)) * page_bytes,
                     .start_ticks = integer(22),
                     .own_faults = static_cast<double>(integer(10) + integer(12)),
                     .children_faults = static_cast<double>(integer(11) + integer(13)),
                     .ignores_sigchld = (integer(33) & (1 << (SIGCHLD - 1))) != 0,
                     .own_system_seconds = seconds(15),
                     .children_system_seconds = seconds(17)};
}

double start_time_of(const ProcessStat& process, double boot_time) {
  return boot_time + (static_cast<double>(process.start_ticks) / ticks_a_second());
}

std::vector<int> Procfs::pids() const {
  return numbers_among(os::list_folders(folder_));
}

std::vector<int> Procfs::children(int pid) const {
  if (const auto listed = os::read_file(path(pid, "task/" + std::to_string(pid) + "/children"))) {
    return numbers_among(split(*listed, ' '));
  }
  auto found = pids();  // this kernel keeps no list
  std::erase_if(found, [&](int other) { return stat(other).value_or(ProcessStat{}).parent != pid; });
  return found;
}

std::optional<ProcessStat> Procfs::stat(int pid) const {
  os::Fd file;
  return stat(pid, file);
}

std::optional<ProcessStat> Procfs::stat(int pid, os::Fd& kept) const {
  os::RecordBuffer buffer;
  return parse_process_stat(record(pid, "stat", kept, buffer));
}

std::optional<double> Procfs::exact_cpu_seconds(int pid) const {
  return folder_ == "/proc/" ? os::process_cpu_seconds(pid) : std::nullopt;
}

ProcessStat Procfs::with_unrounded_cpu(ProcessStat process) const {
  if (folder_ != "/proc/") return process;  // the clocks are those of this machine's processes
  const double tick = 1 / ticks_a_second();
  // By now another process may have the pid.
  process.own_cpu_seconds = std::clamp(os::process_cpu_seconds(process.pid).value_or(0),
                                       process.own_cpu_seconds, process.own_cpu_seconds + (2 * tick));
  if (process.children_faults > 0) process.children_cpu_seconds += tick;
  return process;
}

// An open file belongs to its process, so reading it fails if another process now has the pid.
std::string_view Procfs::record(int pid, std::string_view name, os::Fd& kept,
                                os::RecordBuffer& buffer) const {
  if (WaryReads::of_this_thread() != nullptr)
    return {buffer.data(), file(pid, name).copy(buffer.data(), buffer.size())};
  if (const auto text = os::read_record(kept, buffer); !text.empty()) return text;
  kept = os::open_to_read(path(pid, name));
  return os::read_record(kept, buffer);
}

std::vector<ProcessStat> Procfs::threads(int pid) const {
  std::vector<ProcessStat> threads;
  for (const auto& name : os::list_folders(path(pid, "task"))) {
    os::Fd file;
    os::RecordBuffer buffer;
    if (auto thread = parse_process_stat(record(pid, "task/" + name + "/stat", file, buffer)))
      threads.push_back(std::move(*thread));
  }
  return threads;
}

std::optional<ProcessMemory> Procfs::memory(int pid) const {
  const auto status = file(pid, "status");
  const auto resident = keyed_value(status, "VmRSS");
  if (!resident) return std::nullopt;
  const double mapped = keyed_value(status, "RssFile").value_or(0);
  return ProcessMemory{*resident - mapped, mapped, keyed_value(status, "VmHWM").value_or(*resident),
                       keyed_value(status, "VmSwap").value_or(0),
                       keyed_value(status, "RssShmem").value_or(0)};
}

std::optional<double> Procfs::proportional_bytes(int pid) const {
  const auto rollup = file(pid, "smaps_rollup");
  const auto anonymous = keyed_value(rollup, "Pss_Anon");
  if (!anonymous) return keyed_value(rollup, "Pss");  // before Linux 5.3, with mapped files
  return *anonymous + keyed_value(rollup, "Pss_Shmem").value_or(0);
}

std::optional<ProcessIo> Procfs::io(int pid) const {
  os::Fd file;
  return io(pid, file);
}

std::optional<ProcessIo> Procfs::io(int pid, os::Fd& kept) const {
  os::RecordBuffer buffer;
  return parse_io(record(pid, "io", kept, buffer));
}

ProcessIo Procfs::threads_io(int pid) const {
  ProcessIo sum;
  for (const auto& thread : os::list_folders(path(pid, "task"))) {
    const auto io = parse_io(file(pid, "task/" + thread + "/io")).value_or(ProcessIo{});
    for (const auto counter : io_counters) sum.*counter += io.*counter;
  }
  return sum;
}

bool Procfs::has_environment_entry(int pid, const std::string& entry) const {
  return has_entry(file(pid, "environ"), entry);
}

std::optional<std::string> Procfs::variable(int pid, const std::string& name) const {
  const std::string environment = file(pid, "environ");
  const auto value = value_in(environment, '\0', name);
  return value ? std::optional(std::string(*value)) : std::nullopt;
}

std::string Procfs::pipe(int pid, int descriptor) const {
  const std::string link = path(pid, "fd/" + std::to_string(descriptor));
  struct stat status{};
  return ::stat(link.c_str(), &status) == 0 && S_ISFIFO(status.st_mode) ? os::read_link(link).value_or("")
                                                                        : "";
}

bool Procfs::is_monitor(const ProcessStat& process) const {
  if (!own_name_) own_name_ = trim(own_file("comm"));
  if (process.name != *own_name_ && process.name != "jobperf") return false;
  const auto arguments = file(process.pid, "cmdline");  // empty once it has exited
  const bool has_a_command = has_entry(arguments, "--");
  for (const auto word : split(arguments, '\0')) {
    if (word == "batch") return true;  // its recorder; what follows is the script's
    if (word == "run" || word == enter_command_name || (word == "why" && has_a_command)) return false;
  }
  return !arguments.empty();
}

std::string Procfs::path(int pid, std::string_view name) const {
  constexpr size_t longest_pid = 11;
  std::string text;
  text.reserve(folder_.size() + longest_pid + name.size());
  text.append(folder_).append(std::to_string(pid)).append("/").append(name);
  return text;
}

std::string Procfs::file(int pid, std::string_view name) const {
  WaryReads* wary = WaryReads::of_this_thread();
  return (wary == nullptr ? os::read_file(path(pid, name)) : wary->read(path(pid, ""), name)).value_or("");
}

bool Procfs::has_command_line(int pid) const {
  WaryReads* wary = WaryReads::of_this_thread();
  return wary == nullptr ? !file(pid, "cmdline").empty() : wary->read(path(pid, ""), "cmdline") != "";
}

bool Procfs::is_supervisor(const ProcessStat& process, const JobScope& scope) const {
  return !scope.supervisor_name.empty() && process.name == scope.supervisor_name &&
         (scope.trusts_names || real_uid(process.pid).value_or(0) == 0);
}

std::string Procfs::own_file(std::string_view name) const {
  return system_file("self/" + std::string(name));
}

std::string Procfs::system_file(std::string_view name) const {
  return os::read_file(folder_ + std::string(name)).value_or("");
}

std::optional<std::int64_t> Procfs::real_uid(int pid) const {
  constexpr std::string_view key = "\nUid:\t";
  const std::string status = file(pid, "status");
  const size_t at = status.find(key);
  if (at == std::string::npos) return std::nullopt;
  auto ids = std::string_view(status).substr(at + key.size());
  return parse_integer(take_until(ids, '\t'));
}

}  // namespace jobperf::probe
