#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/activity.hpp"
#include "model/job.hpp"
#include "model/profile.hpp"
#include "model/programs.hpp"
#include "model/sample.hpp"

namespace jobperf {

// What the readings of one metric on one node add up to. Rates are derived here and nowhere else.
struct Series {
  void add(MetricKind kind, double time, double value, bool last);
  // A gauge's reading that stands for that many seconds, for a source that knows when it was not looking.
  void add_held(double value, double seconds);
  // The next reading comes from a new sampler, whose counter may have started again.
  void expect_restart() { state.restarted = true; }
  // The counter has certainly started again from zero, and `missed` was used in between.
  void expect_zero(double missed = 0) { state.offset = state.latest.value_or(0) + missed; }

  std::optional<double> latest() const { return state.latest; }
  std::optional<double> rate() const { return state.rate; }
  std::optional<double> mean() const { return state.span > 0 ? state.area / state.span : state.latest; }
  double highest() const { return state.highest; }
  std::optional<double> lowest() const { return state.lowest; }

  // For storing it, and for nothing else.
  struct State {
    std::optional<double> latest;
    std::optional<double> rate;
    std::optional<double> lowest;  // of held readings only; recordings do not store it
    double time = 0;
    double highest = 0;
    double area = 0;
    double span = 0;
    double offset = 0;
    bool restarted = false;
  } state;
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

struct StatusChange {
  NodeStatus status = NodeStatus::ok;
  std::string reason;
};

// NodeSources mean that a sampler has started on the node, perhaps not the first.
using NodeEvent = std::variant<NodeSources, Sample, StatusChange, ProgramList, SharedActivity>;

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
  bool saw_the_end = false;  // its latest sample was its sampler's last
  PerMetric<Series> series;
  std::vector<GpuTimeline> gpus;
  std::string gpu_problem;
  std::vector<Process> processes;
  std::optional<double> processes_time;
  ProgramList programs;
  SharedActivity activity;  // of the latest look, or null
};

// What was measured of one job, in constant memory for each node.
class Timeline {
 public:
  void apply(const std::string& node, const NodeEvent& event);
  void begin(const std::string& node, const NodeSources& sources);
  void add(const std::string& node, const Sample& sample);
  void set_status(const std::string& node, NodeStatus status, std::string reason);

  // The steps that had ended when measuring began. The nodes may have forgotten them.
  void set_earlier_steps(std::vector<Step> steps) { state_.earlier_steps = std::move(steps); }
  const std::vector<Step>& earlier_steps() const { return state_.earlier_steps; }

  const std::map<std::string, NodeTimeline>& nodes() const { return state_.nodes; }
  std::optional<double> first_time() const { return state_.first_time; }
  // The highest sum of the nodes' memory that was seen at one time.
  double memory_sum_peak() const;
  std::vector<Bucket> profile() const;
  // Of the latest sample; 0 without any.
  double last_time() const;
  // A sample that has just been added, as it counted: its counters go on from those of earlier samplers, and
  // the gauges of a teardown are left out.
  Sample as_counted(const std::string& node, Sample sample) const;

  // For storing it, and for nothing else.
  struct State {
    std::map<std::string, NodeTimeline> nodes;
    std::vector<Step> earlier_steps;
    std::optional<double> first_time;
    double round_start = 0;
    double stale_until = -1;  // readings up to then were taken before a sampler started again
    double memory_sum_peak = 0;
    Profile profile;
  };
  State& state() { return state_; }

 private:
  void end_round();
  double memory_sum() const;

  State state_;
};

// By Job::key().
using Timelines = std::map<std::string, Timeline>;

}  // namespace jobperf
