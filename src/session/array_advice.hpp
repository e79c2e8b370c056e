#pragma once

#include <string_view>

#include "analysis/report.hpp"
#include "model/thresholds.hpp"

namespace jobperf {

// The array has its findings, and a task that has started.
ArrayAdvice advise_array(const Report& array, const Thresholds& limits, std::string_view script = "");

}  // namespace jobperf
