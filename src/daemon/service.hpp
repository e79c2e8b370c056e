#pragma once

#include "config/config.hpp"

namespace jobperf::daemon {

// Runs until SIGTERM or SIGINT. Throws if it cannot start.
void run_service(config::Config config);

}  // namespace jobperf::daemon
