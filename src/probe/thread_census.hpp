#pragma once

#include <vector>

#include "model/sample.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Counts the threads that want a CPU, those of them that must share the CPUs that they are bound to, and
// those that wait for I/O. Beyond a few hundred threads, only each process's first thread is read.
void count_threads(const Procfs& procfs, const std::vector<ProcessStat>& processes, Sample& sample);

}  // namespace jobperf::probe
