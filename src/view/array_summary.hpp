#pragma once

#include <string>

#include "analysis/report.hpp"
#include "view/style.hpp"

namespace jobperf::view {

// Histograms of an array's tasks, and which of them failed or stand out. Empty for anything else.
std::string array_sections(const Report& report, const Style& style);

}  // namespace jobperf::view
