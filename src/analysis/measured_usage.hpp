#pragma once

#include "analysis/report.hpp"

namespace jobperf {

// Adds a row for each node, and puts what the nodes measured in the place of the accounted totals.
void add_measurements(const Timeline& timeline, Report& report);

}  // namespace jobperf
