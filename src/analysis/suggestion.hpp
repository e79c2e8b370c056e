#pragma once

#include <vector>

#include "analysis/report.hpp"
#include "model/thresholds.hpp"

namespace jobperf {

// The run whose request a suggestion changes: the one that started last.
const Report& latest_run(const std::vector<const Report*>& runs);

// One request that fits all of these runs, which have their findings. Its directives are the scheduler's to
// add.
Suggestion suggest(const std::vector<const Report*>& runs, const Thresholds& limits);

}  // namespace jobperf
