#pragma once

#include "analysis/report.hpp"

namespace jobperf {

// What the nodes' own figures add up to, before accounting has filled in for what they have forgotten.
struct NodePeaks {
  double best_bytes = 0;
  double upper_bytes = 0;
};

NodePeaks add_up_peaks(const Timeline& timeline, const std::vector<NodeReport>& nodes);

// Sets the job's peak and its bounds. Accounting wins where it has seen more than the nodes could.
void estimate_memory_peak(const Timeline& timeline, const NodePeaks& peaks, Report& report);

}  // namespace jobperf
