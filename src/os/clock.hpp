#pragma once

namespace jobperf::os {

// Seconds since 1970 by the system clock, which may be stepped.
double system_time();

// When the machine started, by the system clock as it is now.
double boot_time();

// Seconds since 1970 by a clock that is set at the first call, and never jumps afterwards.
double now();

// The CPU seconds that the calling thread has used.
double thread_cpu_seconds();

}  // namespace jobperf::os
