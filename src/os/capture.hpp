#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/process.hpp"

namespace jobperf::os {

struct Captured {
  std::optional<int> status;  // empty if it was killed for taking too long
  std::string output;
  std::string errors;

  bool succeeded() const { return status == 0; }
};

// Runs the commands side by side. Those still running at the time-out, or when `cancel_fd` becomes
// readable, are killed. One that cannot be run has status 127.
std::vector<Captured> capture(const std::vector<Command>& commands, double timeout_seconds,
                              int cancel_fd = -1);

// Passes the output to `take` as it arrives, and keeps none of it. The time-out starts anew with each piece.
Captured stream(const Command& command, double timeout_seconds,
                const std::function<void(std::string_view)>& take, int cancel_fd = -1);

}  // namespace jobperf::os
