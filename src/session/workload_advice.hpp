#pragma once

#include <optional>
#include <vector>

#include "analysis/workload.hpp"
#include "model/thresholds.hpp"

namespace jobperf {

// The jobs have their findings, and are all of one workload.
WorkloadAdvice advise_workload(const std::vector<const Report*>& jobs, const Thresholds& limits);

// One for each workload among the jobs, that with the most to save first.
std::vector<WorkloadAdvice> advise_workloads(const std::vector<const Report*>& jobs,
                                             const Thresholds& limits);

}  // namespace jobperf
