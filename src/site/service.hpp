#pragma once

#include "config/config.hpp"

namespace jobperf::site {

// Until SIGTERM or SIGINT. Throws if it cannot start.
void run_service(config::Config config);

}  // namespace jobperf::site
