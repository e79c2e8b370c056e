#pragma once

#include <string>

#include "analysis/report.hpp"
#include "view/style.hpp"

namespace jobperf::view {

// The time split, what the processes do, and the causes. Empty without a look.
std::string why_sections(const Report& report, bool all_rows, const Style& style);

// The whole answer of `jobperf why`.
std::string why_report(const Report& report, bool all_rows, const Style& style);

}  // namespace jobperf::view
