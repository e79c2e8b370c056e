#pragma once

#include <string>
#include <vector>

#include "analysis/workload.hpp"
#include "view/advice.hpp"
#include "view/style.hpp"

namespace jobperf::view {

std::string text_workload_advice(const std::vector<WorkloadAdvice>& all, const Style& style);
std::string csv_workload_advice(const std::vector<WorkloadAdvice>& all);
// For jobs that were named: a row for all of them, and for each list of an array's tasks.
std::string csv_advice(const Advice& advice);

// Where some tasks failed, or a few need far more than the rest; else empty.
std::string array_advice_sections(const ArrayAdvice& advice, const Style& style);

}  // namespace jobperf::view
