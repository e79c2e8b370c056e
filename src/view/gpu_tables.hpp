#pragma once

#include <string>
#include <vector>

#include "view/node_tables.hpp"

// Tables with a row for each GPU of the nodes, after an empty line. Empty where there are no GPUs.
namespace jobperf::view {

std::string whole_job_gpu_table(const std::vector<NodeRow>& nodes, bool all_rows, const Style& style);
std::string current_gpu_tables(const std::vector<NodeRow>& nodes, bool all_rows, const Style& style);

}  // namespace jobperf::view
