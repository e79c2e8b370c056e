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

// The most that any node can have held, by the largest task times the tasks on a node; 0 if none is named.
double busiest_node_bytes(const std::vector<Step>& steps);

}  // namespace jobperf
