#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

struct ComparedRun {
  const Report* report = nullptr;
  // Against the baseline. Only a run that completed has them.
  Figure speed_up;
  Figure parallel_efficiency_percent;
  Figure relative_cost;  // in core-hours, or GPU-hours where every run had GPUs
};

// Runs of what should be the same work, on more or fewer cores or GPUs.
struct Comparison {
  std::vector<ComparedRun> runs;     // as they were named
  const Report* baseline = nullptr;  // the smallest that completed
  const Report* choice = nullptr;    // null unless there are two sizes to choose from
  bool counts_gpus = false;          // as the size, and not cores
  std::string conclusion;
  std::vector<std::string> doubts;  // that they did the same work
  std::vector<std::string> remarks;
};

// The reports must outlive it.
Comparison compare(const std::vector<Report>& reports);

}  // namespace jobperf
