#pragma once

#include "analysis/report.hpp"
#include "model/thresholds.hpp"

namespace jobperf {

// Sets the phases and findings of a report and of its parts, warnings first.
void add_findings(Report& report, const Thresholds& limits);

}  // namespace jobperf
