#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/sample.hpp"

namespace jobperf {

// A gauge's readings over some time, or a counter's rates.
struct Spread {
  double low = 0;
  double mean = 0;
  double high = 0;
};

// A time range in equal parts.
struct ChartRequest {
  double start_time = 0;
  double end_time = 0;
  size_t points = 1;
  std::vector<std::string_view> node_metrics;
  std::vector<std::string_view> gpu_metrics;
  std::string node;  // empty for all
};

// One metric of a node, or of one of its GPUs.
struct Trace {
  std::string node;
  std::string gpu;  // its UUID
  std::string metric;
  std::vector<std::optional<Spread>> points;  // empty in a gap
};

// Every sample of one job, where a Timeline has what they add up to.
class History {
 public:
  using Visitor = std::function<void(const std::string& node, const Sample& sample)>;

  History() = default;
  History(const History&) = delete;
  History& operator=(const History&) = delete;
  virtual ~History() = default;

  // Thinned without hiding a peak. Metrics that were never read have no trace.
  virtual std::vector<Trace> chart(const ChartRequest& request) const = 0;
  // In order of time. Counters never fall, and a GPU has only its UUID and its values.
  virtual void replay(const Visitor& visit) const = 0;
};

}  // namespace jobperf
