#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "model/history.hpp"

namespace jobperf::web {

struct PartHistory {
  std::string job_id;
  int attempt = 1;
  bool is_last_attempt = true;
  std::shared_ptr<const History> history;
};

// All that the page shows, at one moment.
struct JobView {
  Report report;
  std::vector<PartHistory> histories;  // where two of one part overlap, the first counts
  double interval_seconds = 0;
  bool is_final = false;  // no later view will follow
  bool server_ends_with_job = false;
  bool is_being_recorded = false;
};

struct ChartQuery {
  std::optional<double> start_time;  // by default, from the first sample to the last
  std::optional<double> end_time;
  size_t points = 500;
  std::vector<std::string> metrics;  // those of GPUs start with "gpu_"; by default, the page's
  std::vector<std::string> figures{"low", "mean", "high"};
  std::string node;
  std::string part;                 // the id of a task or component; by default, all
  std::optional<int> attempt;       // by default, the last
  size_t most_numbers = 2'000'000;  // a chart with more numbers gets fewer points
};

// Throws UsageError for a metric or figure that does not exist. docs/web.md describes the JSON.
std::string chart_json(const JobView& view, const ChartQuery& query);

}  // namespace jobperf::web
