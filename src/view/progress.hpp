#pragma once

#include <string>

#include "analysis/report.hpp"

namespace jobperf::view {

// What a log gets at each tick of a watch: a line for each node, or one for a job of many.
std::string progress_lines(const Report& report);

}  // namespace jobperf::view
