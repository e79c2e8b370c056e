#pragma once

#include <vector>

#include "analysis/report.hpp"

// A node may know nothing of steps that ended before measuring began: their processes are gone, and its
// job cgroup is removed whenever no step runs there. Accounting fills in for them.
namespace jobperf {

// Takes back a peak inferred from the kernel's mark where those steps' file cache could explain it.
void discount_forgotten_cache(const Timeline& timeline, std::vector<NodeReport>& nodes);

// Adds their CPU time, I/O and memory to the report's nodes.
void add_forgotten_steps(const Timeline& timeline, Report& report);

}  // namespace jobperf
