#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/history.hpp"
#include "store/database.hpp"

namespace jobperf::store {

struct TakenNode {
  NodeSources sources;
  double after_time = 0;  // until then, an earlier recorder's samples count instead
  double last_time = 0;
  std::vector<std::string> gpus;
};

// The part of a take that counts.
struct Take {
  std::int64_t id = 0;
  std::string journal;
  double interval_seconds = 0;
  std::map<std::string, TakenNode> nodes;
};

// In order of time. The database is free for others between two chunks, however slow the visitor is.
void replay_take(Database& database, const Take& take, const History::Visitor& visit);

std::vector<Trace> chart_takes(const Connection& connection, const std::vector<Take>& takes,
                               const ChartRequest& request);

}  // namespace jobperf::store
