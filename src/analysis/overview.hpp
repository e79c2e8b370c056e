#pragma once

#include "analysis/report.hpp"

namespace jobperf {

// The whole of a recorded job over time, in that many points. Arrays have none.
void add_overview(size_t points, Report& report);

}  // namespace jobperf
