#pragma once

#include <string>

#include "analysis/report.hpp"
#include "view/style.hpp"

namespace jobperf::view {

// Each node's processes, the busiest first.
std::string processes_section(const Report& report, bool all_rows, const Style& style);

}  // namespace jobperf::view
