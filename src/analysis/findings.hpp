#pragma once

#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

// What was seen that should change, warnings first. No rule fires on a figure that is absent.
std::vector<Finding> findings_of(const Report& report);

}  // namespace jobperf
