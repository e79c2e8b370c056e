#include "model/timeline.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace jobperf {
namespace {

void add_gpus(const Sample& sample, NodeTimeline& node) {
  if (!sample.last || node.gpus.empty()) node.gpu_problem = sample.gpu_problem;
  if (sample.gpus.empty()) {
    for (auto& gpu : node.gpus) gpu.latest.values = all_absent(sample.gpu_problem);
    return;
  }

  // A GPU that is no longer listed was a wrong guess, and its figures were never the job's.
  std::vector<GpuTimeline> gpus;
  for (const auto& reading : sample.gpus) {
    const auto known = std::ranges::find_if(
        node.gpus, [&](const GpuTimeline& gpu) { return gpu.latest.uuid == reading.uuid; });
    GpuTimeline& gpu = gpus.emplace_back(known == node.gpus.end() ? GpuTimeline{reading} : std::move(*known));
    if (!sample.last) gpu.latest = reading;
    for (const auto& info : gpu_metric_table) {
      if (const Figure& value = reading.values[info.metric])
        gpu.series[info.metric].add(info.kind, sample.time, *value, sample.last);
    }
  }
  node.gpus = std::move(gpus);
}

}  // namespace

void Series::add(MetricKind kind, double time, double value, bool last) {
  if (last && kind == MetricKind::gauge && latest_) return;
  const double previous = latest_.value_or(0);
  const bool restarted = std::exchange(restarted_, false);
  if (kind == MetricKind::counter && restarted) offset_ = std::max(offset_, previous - value);
  if (kind != MetricKind::gauge) value = std::max(value + offset_, previous);

  if (const double elapsed = time - time_; latest_ && elapsed > 0 && !restarted) {
    if (!last || !rate_) rate_ = (value - previous) / elapsed;
    area_ += (value + previous) / 2 * elapsed;
    span_ += elapsed;
  }
  latest_ = value;
  time_ = time;
  highest_ = std::max(highest_, value);
}

std::string_view name_of(NodeStatus status) {
  constexpr std::array names{"ok", "starting", "silent", "lost", "unsampled", "released"};
  return names.at(static_cast<size_t>(status));
}

void Timeline::begin(const std::string& node, const NodeSources& sources) {
  NodeTimeline& timeline = nodes_[node];
  if (!timeline.sources) {
    timeline.sources = sources;
    return;
  }
  for (const auto& info : metric_table) timeline.series[info.metric].expect_restart();
  for (auto& gpu : timeline.gpus) {
    for (const auto& info : gpu_metric_table) gpu.series[info.metric].expect_restart();
  }
}

void Timeline::add(const std::string& node, const Sample& sample) {
  // Nodes sample together, in rounds. Summing in mid-round would count memory twice as it moves between them.
  constexpr double longest_round_seconds = 0.5;
  NodeTimeline& timeline = nodes_[node];
  const bool node_repeats = timeline.first_time && timeline.latest_time >= round_start_;
  if (node_repeats || sample.time > round_start_ + longest_round_seconds) {
    memory_sum_peak_ = memory_sum_peak();
    round_start_ = sample.time;
  }

  if (!first_time_) first_time_ = sample.time;
  if (!timeline.first_time) timeline.first_time = sample.time;
  timeline.latest_time = std::max(sample.time, round_start_);
  timeline.status = NodeStatus::ok;
  timeline.reason.clear();
  for (const auto& info : metric_table) {
    if (const auto value = sample.values[info.metric]) {
      timeline.series[info.metric].add(info.kind, sample.time, *value, sample.last);
    }
  }
  add_gpus(sample, timeline);
}

void Timeline::set_status(const std::string& node, NodeStatus status, std::string reason) {
  NodeTimeline& timeline = nodes_[node];
  if (timeline.status == NodeStatus::ok) memory_sum_peak_ = memory_sum_peak();
  timeline.status = status;
  timeline.reason = std::move(reason);
}

double Timeline::memory_sum_peak() const {
  return std::max(memory_sum_peak_, memory_sum());
}

double Timeline::memory_sum() const {
  double sum = 0;
  for (const auto& [name, node] : nodes_) {
    if (node.status == NodeStatus::ok) sum += node.series[Metric::memory].latest().value_or(0);
  }
  return sum;
}

}  // namespace jobperf
