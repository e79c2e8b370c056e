#pragma once

#include "config/config.hpp"

namespace jobperf::cli {

// Read at the first call, which also prints its warnings. Signals must have been blocked before. Throws
// Error.
const config::Config& configuration();

// For a report that can do without: the defaults, with one warning, if the configuration cannot be read.
const Thresholds& thresholds_or_defaults();

}  // namespace jobperf::cli
