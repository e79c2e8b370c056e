#pragma once

#include <string>
#include <vector>

#include "model/daemon_report.hpp"
#include "model/evidence.hpp"

// Samples that the site has kept, as a history that can be plotted and exported.
namespace jobperf::sources {

struct NodeSample {
  std::string node;
  Sample sample;
};

// The samples are in order of time, and there is at least one. A pause of several intervals is drawn as a
// gap.
RecordingFacts site_history(std::vector<NodeSample> samples, double interval_seconds);

// From the small timelines in jobperfd's reports. Empty if they have none.
std::optional<RecordingFacts> site_history(const std::vector<const DaemonReport*>& stays);

}  // namespace jobperf::sources
