#pragma once

#include <vector>

#include "analysis/report.hpp"
#include "model/thresholds.hpp"

namespace jobperf {

// Sets the phases, findings and verdict of a report and of its parts. Warnings come first.
void add_findings(Report& report, const Thresholds& limits);

// Makes what the findings say to do agree with the suggested request, and drops those that it contradicts.
void fit_findings(const Suggestion& suggestion, std::vector<Finding>& findings);

}  // namespace jobperf
