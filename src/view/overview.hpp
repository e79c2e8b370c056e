#pragma once

#include <string>

#include "analysis/report.hpp"
#include "view/style.hpp"

namespace jobperf::view {

// As many as fit beside the labels.
size_t overview_points(const Style& style);

// Empty without a recording.
std::string overview_section(const Report& report, const Style& style);

// A character for each value, and a space in a gap.
std::string sparkline(const std::vector<std::optional<double>>& values, double top, const Style& style);

}  // namespace jobperf::view
