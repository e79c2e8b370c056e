#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "model/sample.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Picks the busiest and the largest of a job's processes, so that the list stays short however many there
// are.
class ProcessTable {
 public:
  std::vector<Process> list(const Procfs& procfs, const std::vector<ProcessStat>& processes, double time);

 private:
  struct Reading {
    std::pair<int, std::int64_t> pid_and_start;
    double time = 0;
    double cpu_seconds = 0;
    std::optional<double> cores;
    std::pair<double, double> faults_and_resident_bytes;
    std::optional<double> held_bytes;  // of one that was listed; it stands until those two change
  };

  Reading read(const ProcessStat& process, double time) const;

  std::vector<Reading> readings_;  // in the order of pid_and_start
};

}  // namespace jobperf::probe
