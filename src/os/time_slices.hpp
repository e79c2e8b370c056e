#pragma once

namespace jobperf::os {

// From Linux 6.12, a thread with short slices gets a busy core sooner when it wakes, but no larger a share of
// it. Older kernels ignore the wish.
void ask_for_short_time_slices();

}  // namespace jobperf::os
