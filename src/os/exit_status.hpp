#pragma once

#include <system_error>

// Exit statuses as a shell gives them.
namespace jobperf::os {

inline constexpr int not_runnable_status = 126;
inline constexpr int not_found_status = 127;
inline constexpr int signal_status_base = 128;

// For a program that could not be started.
inline int status_of(const std::system_error& error) {
  return error.code() == std::errc::no_such_file_or_directory ? not_found_status : not_runnable_status;
}

}  // namespace jobperf::os
