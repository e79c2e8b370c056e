#pragma once

#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

// The figures of one attempt, from what all its sources saw. It is pure, and the order of the evidence makes
// no difference. docs/figures.md says which source wins for each figure.
Report reconcile(const Job& job, const RunSpans& spans, const std::vector<Evidence>& evidence, double now);

}  // namespace jobperf
