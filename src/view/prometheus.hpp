#pragma once

#include <string>

#include "analysis/report.hpp"

namespace jobperf::view {

// Text format 0.0.4. What is absent has no series.
std::string prometheus_text(const Report& report);

}  // namespace jobperf::view
