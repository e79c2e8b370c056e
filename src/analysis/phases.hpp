#pragma once

#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

// Two or more long stretches whose needs differ by at least `least_ratio`; or none, for a steady or noisy
// job.
std::vector<Phase> find_phases(const std::vector<Bucket>& profile, double least_ratio);

}  // namespace jobperf
