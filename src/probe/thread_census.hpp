#pragma once

#include <vector>

#include "model/sample.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Adds how many threads want a CPU, how many of those are bound to CPUs that others have, and how many wait
// for I/O. Beyond a few hundred threads, only each process's first counts.
void count_threads(const Procfs& procfs, const std::vector<ProcessStat>& processes, Sample& sample);

}  // namespace jobperf::probe
