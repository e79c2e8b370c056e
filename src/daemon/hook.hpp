#pragma once

#include <cstdint>

namespace jobperf::daemon {

enum class Hook : std::uint8_t { prolog, epilog };

// Returns within a second whatever happens, and only prints what went wrong: a failing hook drains the node.
void run_hook(Hook hook);

}  // namespace jobperf::daemon
