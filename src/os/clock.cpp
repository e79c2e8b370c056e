#include "os/clock.hpp"

#include <ctime>

namespace jobperf::os {
namespace {

double read_clock(clockid_t clock) {
  timespec time{};
  (void)clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

double system_time() {
  return read_clock(CLOCK_REALTIME);
}

double boot_time() {
  return system_time() - read_clock(CLOCK_BOOTTIME);
}

double now() {
  static const double first_boot_time = boot_time();
  return first_boot_time + read_clock(CLOCK_BOOTTIME);
}

double thread_cpu_seconds() {
  return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

std::optional<double> process_cpu_seconds(int pid) {
  // This is the kernel's name for that clock. clock_getcpuclockid() would cost a second system call.
  const auto clock = static_cast<clockid_t>((~static_cast<unsigned>(pid) << 3U) | 2U);
  const double seconds = read_clock(clock);
  return seconds > 0 ? std::optional(seconds) : std::nullopt;
}

}  // namespace jobperf::os
