#include "probe/thread_sleep.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>
#include <vector>

#include "model/text.hpp"

namespace jobperf::probe {
namespace {

// Parts of the names of the kernel's functions in which a thread sleeps. The first that fits counts.
constexpr auto wait_channels = std::to_array<std::pair<std::string_view, Sleep>>({
    {"futex", Sleep::lock},
    {"pipe_", Sleep::pipe},
    {"do_wait", Sleep::child},
    {"sigsuspend", Sleep::child},
    {"nanosleep", Sleep::timer},
    {"poll", Sleep::outside},
    {"select", Sleep::outside},
    {"wait_woken", Sleep::outside},
    {"sk_wait", Sleep::outside},
    {"unix_stream", Sleep::outside},
    {"accept", Sleep::outside},
    {"rpc_wait", Sleep::io},
    {"nfs_", Sleep::io},
    {"ptlrpc", Sleep::io},
    {"cl_sync_io", Sleep::io},
    {"cxiWait", Sleep::io},
    {"request_wait_answer", Sleep::io},
});

struct SystemCall {
  std::int64_t number = -1;
  std::array<std::uint64_t, 6> arguments{};
};

// The number stays -1 where the kernel keeps the call from us, as under Yama.
SystemCall parse_system_call(std::string_view text) {
  SystemCall call{parse_integer(take_until(text, ' ')).value_or(-1)};
  for (auto& argument : call.arguments) {
    const auto word = take_until(text, ' ');
    if (word.starts_with("0x")) std::from_chars(word.data() + 2, word.data() + word.size(), argument, 16);
  }
  return call;
}

bool takes_a_descriptor(const SystemCall& call) {
  constexpr auto numbers =
      std::to_array<std::int64_t>({SYS_read, SYS_write, SYS_pread64, SYS_pwrite64, SYS_readv, SYS_writev,
                                   SYS_preadv, SYS_pwritev, SYS_fsync, SYS_fdatasync});
  return std::ranges::count(numbers, call.number) > 0;
}

}  // namespace

ThreadSleep sleep_of(const Procfs& procfs, int pid, int thread, char state) {
  if (state != 'S' && state != 'D') return {};
  const std::string task = "task/" + std::to_string(thread);
  const std::string channel = procfs.file(pid, task + "/wchan");
  const auto* known =
      std::ranges::find_if(wait_channels, [&](const auto& row) { return contains(channel, row.first); });
  ThreadSleep sleep{known == wait_channels.end() ? Sleep::unknown : known->second};
  // A parent also sleeps so until its vfork's child runs a program, and a thread that waits for its own
  // process's memory map.
  if (state == 'D' && !contains(channel, "clone") && !contains(channel, "vfork") &&
      !contains(channel, "mmap"))
    sleep.cause = Sleep::io;
  if (sleep.cause == Sleep::pipe || sleep.cause == Sleep::child || sleep.cause == Sleep::timer) return sleep;

  const SystemCall call = parse_system_call(procfs.file(pid, task + "/syscall"));
  if (call.number == SYS_futex) return {call.arguments[3] == 0 ? Sleep::lock : Sleep::timer};
  if (sleep.cause == Sleep::lock) return {};  // it may have a time-out
  // Python before 3.11 sleeps in a `select` of no descriptors.
  if (contains(channel, "poll_schedule") || contains(channel, "select")) {
    if (call.number >= 0 && call.arguments[0] == 0) return {Sleep::timer};
  }
  if (!takes_a_descriptor(call)) return sleep;
  std::string file = os::read_link(procfs.path(pid, "fd/" + std::to_string(call.arguments[0]))).value_or("");
  if (file.starts_with("pipe:")) return {Sleep::pipe};
  if (sleep.cause == Sleep::io && file.starts_with('/')) sleep.file = std::move(file);
  return sleep;
}

}  // namespace jobperf::probe
