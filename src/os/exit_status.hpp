#pragma once

// Exit statuses as a shell gives them.
namespace jobperf::os {

inline constexpr int not_runnable_status = 126;
inline constexpr int not_found_status = 127;
inline constexpr int signal_status_base = 128;

}  // namespace jobperf::os
