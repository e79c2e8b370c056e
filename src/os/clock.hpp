#pragma once

#include <optional>

namespace jobperf::os {

// Seconds since 1970 by the system clock, which may be stepped.
double system_time();

// When the machine started, by the system clock as it is now.
double boot_time();

// Seconds since 1970 by a clock that is set at the first call, and never jumps afterwards.
double now();

// The CPU seconds that the calling thread has used.
double thread_cpu_seconds();

// Those of all threads of any process, without its children. Empty if it has gone.
std::optional<double> process_cpu_seconds(int pid);

}  // namespace jobperf::os
