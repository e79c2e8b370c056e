#pragma once

#include <unistd.h>

#include <string>

#include "os/fd.hpp"
#include "view/printable.hpp"

namespace jobperf::daemon {

// One line on stderr, from any thread.
inline void log_line(const std::string& message) {
  os::write_all(STDERR_FILENO, "jobperfd: " + view::printable(message) + "\n");
}

}  // namespace jobperf::daemon
