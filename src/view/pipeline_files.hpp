#pragma once

#include <string>
#include <vector>

#include "analysis/workload.hpp"

// Requests in a workflow manager's own words. Each takes only the workloads of its kind, and throws Error if
// there are none.
namespace jobperf::view {

// The config.yaml of a profile.
std::string snakemake_profile(const std::vector<WorkloadAdvice>& all);
std::string nextflow_configuration(const std::vector<WorkloadAdvice>& all);

}  // namespace jobperf::view
