#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

// One report for an array or a heterogeneous job, holding those of its parts.
Report whole_report(const std::string& id, JobKind kind, std::vector<Report> parts);

// "7_1", or "7_1 and 2 more".
std::string first_of_parts(const std::string& first_id, std::ptrdiff_t count);

// The one with the highest memory peak. There must be one.
const Report& fullest_of(const std::vector<const Report*>& parts);

}  // namespace jobperf
