#pragma once

#include "analysis/report.hpp"
#include "model/thresholds.hpp"

namespace jobperf {

// Sets the phases, findings and verdict of a report and of its parts. Warnings come first.
void add_findings(Report& report, const Thresholds& limits);

}  // namespace jobperf
