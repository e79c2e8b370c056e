#pragma once

#include <string_view>

#include "analysis/report.hpp"
#include "model/thresholds.hpp"

namespace jobperf {

Level level_of_state(std::string_view state);

// Sets the verdict and the tones of a report that has its findings. A figure takes the tone of the findings
// about it, so a colour never says more or less than the words do.
void add_verdict(Report& report, const Thresholds& limits);

}  // namespace jobperf
