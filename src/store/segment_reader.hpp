#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/history.hpp"
#include "store/database.hpp"

namespace jobperf::store {

struct SegmentNode {
  NodeSources sources;
  double after_time = 0;  // until then, an earlier recorder's samples count instead
  double last_time = 0;
  std::vector<std::string> gpus;
};

// One recorder's samples of one job, without the times that an earlier recorder covers.
struct Segment {
  std::int64_t id = 0;
  std::string journal;
  double interval_seconds = 0;
  std::map<std::string, SegmentNode> nodes;
};

// Visits the samples in order of time. The lock is released between chunks, so a slow visitor blocks nobody.
void replay_segment(Database& database, const Segment& segment, const History::Visitor& visit);

std::vector<Trace> chart_segments(const Connection& connection, const std::vector<Segment>& segments,
                                  const ChartRequest& request);

}  // namespace jobperf::store
