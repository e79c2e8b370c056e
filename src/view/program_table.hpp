#pragma once

#include <string>

#include "analysis/report.hpp"
#include "view/style.hpp"

namespace jobperf::view {

// Empty where no program was sampled.
std::string programs_section(const Report& report, bool all_rows, const Style& style);

}  // namespace jobperf::view
