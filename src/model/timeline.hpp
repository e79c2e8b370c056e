#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"
#include "model/sample.hpp"

namespace jobperf {

// What the readings of one metric on one node add up to. Rates are derived here and nowhere else.
class Series {
 public:
  void add(MetricKind kind, double time, double value, bool last);
  // The next reading comes from a new sampler, whose counter may have started again.
  void expect_restart() { restarted_ = true; }

  std::optional<double> latest() const { return latest_; }
  std::optional<double> rate() const { return rate_; }
  std::optional<double> mean() const { return span_ > 0 ? area_ / span_ : latest_; }
  double highest() const { return highest_; }

 private:
  std::optional<double> latest_;
  std::optional<double> rate_;
  double time_ = 0;
  double highest_ = 0;
  double area_ = 0;
  double span_ = 0;
  double offset_ = 0;
  bool restarted_ = false;
};

enum class NodeStatus : std::uint8_t {
  ok,
  starting,   // its sampler has not answered yet
  silent,     // dead or hung
  lost,       // its sampler ended before the job did
  unsampled,  // no sampler could start
  released,   // the job has shrunk, and no longer holds it
};

std::string_view name_of(NodeStatus status);

struct GpuTimeline {
  GpuSample latest;
  PerGpuMetric<Series> series;
};

struct NodeTimeline {
  NodeStatus status = NodeStatus::starting;
  std::string reason;  // for any status but ok
  std::optional<NodeSources> sources;
  std::optional<double> first_time;
  double latest_time = 0;
  PerMetric<Series> series;
  std::vector<GpuTimeline> gpus;
  std::string gpu_problem;
};

// What was measured of one job, in constant memory for each node.
class Timeline {
 public:
  // A sampler has started on the node, perhaps not the first.
  void begin(const std::string& node, const NodeSources& sources);
  void add(const std::string& node, const Sample& sample);
  void set_status(const std::string& node, NodeStatus status, std::string reason);

  // The steps that had ended when measuring began. The nodes may have forgotten them.
  void set_earlier_steps(std::vector<Step> steps) { earlier_steps_ = std::move(steps); }
  const std::vector<Step>& earlier_steps() const { return earlier_steps_; }

  const std::map<std::string, NodeTimeline>& nodes() const { return nodes_; }
  std::optional<double> first_time() const { return first_time_; }
  // The highest sum of the nodes' memory that was seen at one time.
  double memory_sum_peak() const;

 private:
  double memory_sum() const;

  std::map<std::string, NodeTimeline> nodes_;
  std::vector<Step> earlier_steps_;
  std::optional<double> first_time_;
  double round_start_ = 0;
  double memory_sum_peak_ = 0;
};

// By Job::key().
using Timelines = std::map<std::string, Timeline>;

}  // namespace jobperf
