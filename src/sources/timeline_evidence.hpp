#pragma once

#include <string>

#include "sources/source.hpp"

// What the sources that have samples share.
namespace jobperf::sources {

struct Sampled {
  std::string origin;
  const Timeline& timeline;
  double interval_seconds = 0;
  bool is_recording = false;  // nothing in it tells of a recorder that has died
};

// The result points into the timeline.
Evidence timeline_evidence(const Sampled& sampled, const Subject& subject);

// `seen` has the origin, the coverage and the unseen part of its readings. `why_not_current` is empty if the
// latest reading still holds.
GpuReport gpu_evidence(const GpuTimeline& gpu, const Total& seen, const std::string& why_not_current);

}  // namespace jobperf::sources
