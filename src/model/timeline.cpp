#include "model/timeline.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "model/peak_news.hpp"

namespace jobperf {
namespace {

// Nodes sample together, in rounds. Summing in mid-round would count memory twice as it moves between them.
constexpr double longest_round_seconds = 0.5;

// A GPU that is no longer listed was a wrong guess, and its figures were never the job's.
void follow_gpu_list(const std::vector<GpuSample>& readings, std::vector<GpuTimeline>& gpus) {
  const auto uuid_of = [](const GpuTimeline& gpu) -> const std::string& { return gpu.latest.uuid; };
  if (std::ranges::equal(readings, gpus, {}, &GpuSample::uuid, uuid_of)) return;
  std::vector<GpuTimeline> listed;
  for (const auto& reading : readings) {
    const auto known = std::ranges::find(gpus, reading.uuid, uuid_of);
    listed.push_back(known == gpus.end() ? GpuTimeline{reading} : std::move(*known));
  }
  gpus = std::move(listed);
}

void add_values(const Sample& sample, NodeTimeline& node) {
  for (const auto& info : metric_table) {
    if (const auto value = sample.values[info.metric])
      node.series[info.metric].add(info.kind, sample.time, *value, sample.last);
  }
}

void add_gpus(const Sample& sample, NodeTimeline& node) {
  if (!sample.last || node.gpus.empty()) node.gpu_problem = sample.gpu_problem;
  if (sample.gpus.empty()) {
    for (auto& gpu : node.gpus) gpu.latest.values = all_absent(sample.gpu_problem);
    return;
  }

  follow_gpu_list(sample.gpus, node.gpus);
  auto gpu = node.gpus.begin();
  for (const auto& reading : sample.gpus) {
    if (!sample.last) gpu->latest = reading;
    for (const auto& info : gpu_metric_table) {
      if (const Figure& value = reading.values[info.metric])
        gpu->series[info.metric].add(info.kind, sample.time, *value, sample.last);
    }
    ++gpu;
  }
}

double io_bytes_of(const NodeTimeline& node) {
  return node.series[Metric::read].latest().value_or(0) + node.series[Metric::written].latest().value_or(0);
}

NodeStretch stretch_since(const Series::State& cpu_before, double io_bytes_before, const NodeTimeline& node) {
  const Series::State& cpu = node.series[Metric::cpu].state;
  NodeStretch stretch{cpu_before.time, cpu.time, *cpu.latest - *cpu_before.latest,
                      io_bytes_of(node) - io_bytes_before, node.series[Metric::memory].latest().value_or(0)};
  for (const auto& gpu : node.gpus) {
    if (const Figure& percent = gpu.latest.values[GpuMetric::utilization]) {
      ++stretch.gpus;
      stretch.gpu_percent_sum += *percent;
    }
  }
  return stretch;
}

}  // namespace

void Series::add(MetricKind kind, double time, double value, bool last) {
  if (last && kind == MetricKind::gauge && state.latest) return;
  const double previous = state.latest.value_or(0);
  const bool restarted = std::exchange(state.restarted, false);
  if (kind == MetricKind::counter && restarted) state.offset = std::max(state.offset, previous - value);
  if (kind != MetricKind::gauge) value = std::max(value + state.offset, previous);

  if (const double elapsed = time - state.time; state.latest && elapsed > 0 && !restarted) {
    if (!last || !state.rate) state.rate = (value - previous) / elapsed;
    state.area += (value + previous) / 2 * elapsed;
    state.span += elapsed;
  }
  state.latest = value;
  state.time = time;
  state.highest = std::max(state.highest, value);
}

void Series::add_held(double value, double seconds) {
  state.latest = value;
  state.lowest = std::min(state.lowest.value_or(value), value);
  state.highest = std::max(state.highest, value);
  state.area += value * seconds;
  state.span += seconds;
}

std::string_view name_of(NodeStatus status) {
  constexpr std::array names{"ok", "starting", "silent", "lost", "unsampled", "released"};
  return names.at(static_cast<size_t>(status));
}

void Timeline::apply(const std::string& node, const NodeEvent& event) {
  if (const auto* sample = std::get_if<Sample>(&event)) return add(node, *sample);
  if (const auto* sources = std::get_if<NodeSources>(&event)) return begin(node, *sources);
  if (const auto* programs = std::get_if<ProgramList>(&event))
    return state_.nodes[node].programs.update(*programs);
  if (const auto* activity = std::get_if<SharedActivity>(&event))
    return keep_the_later(*activity, state_.nodes[node].activity);
  const auto& [status, reason] = std::get<StatusChange>(event);
  set_status(node, status, reason);
}

void Timeline::begin(const std::string& node, const NodeSources& sources) {
  NodeTimeline& timeline = state_.nodes[node];
  if (!timeline.sources) {
    timeline.sources = sources;
    return;
  }
  // The other nodes may have had no sampler for as long, so their last readings must not be added to new
  // ones.
  end_round();
  state_.stale_until = std::max(state_.stale_until, timeline.latest_time + longest_round_seconds);
  for (const auto& info : metric_table) timeline.series[info.metric].expect_restart();
  for (auto& gpu : timeline.gpus) {
    for (const auto& info : gpu_metric_table) gpu.series[info.metric].expect_restart();
  }
}

void Timeline::add(const std::string& node, const Sample& sample) {
  NodeTimeline& timeline = state_.nodes[node];
  if (is_peak_news(sample)) return add_values(sample, timeline);
  const bool node_repeats = timeline.first_time && timeline.latest_time >= state_.round_start;
  if (node_repeats || sample.time > state_.round_start + longest_round_seconds) {
    state_.memory_sum_peak = memory_sum_peak();
    state_.round_start = sample.time;
  }

  state_.stale_until = std::min(state_.stale_until, sample.time - 1e-6);
  if (!state_.first_time) state_.first_time = sample.time;
  if (!timeline.first_time) timeline.first_time = sample.time;
  timeline.latest_time = std::max(sample.time, state_.round_start);
  timeline.saw_the_end = sample.last;
  timeline.status = NodeStatus::ok;
  timeline.reason.clear();
  const Series::State cpu_before = timeline.series[Metric::cpu].state;
  const double io_bytes_before = io_bytes_of(timeline);
  add_values(sample, timeline);
  add_gpus(sample, timeline);
  if (cpu_before.latest && !cpu_before.restarted)
    state_.profile.add(stretch_since(cpu_before, io_bytes_before, timeline));
  if (sample.processes && !sample.last) {
    timeline.processes = *sample.processes;
    timeline.processes_time = sample.time;
  }
}

void Timeline::set_status(const std::string& node, NodeStatus status, std::string reason) {
  NodeTimeline& timeline = state_.nodes[node];
  if (timeline.status == NodeStatus::ok) end_round();
  timeline.status = status;
  timeline.reason = std::move(reason);
}

void Timeline::end_round() {
  const auto is_in = [&](const auto& node) {
    return node.second.status != NodeStatus::ok || node.second.latest_time >= state_.round_start;
  };
  if (std::ranges::all_of(state_.nodes, is_in)) state_.memory_sum_peak = memory_sum_peak();
}

double Timeline::memory_sum_peak() const {
  return std::max(state_.memory_sum_peak, memory_sum());
}

std::vector<Bucket> Timeline::profile() const {
  const auto was_sampled = [](const auto& node) { return node.second.first_time.has_value(); };
  return state_.profile.buckets(static_cast<size_t>(std::ranges::count_if(state_.nodes, was_sampled)));
}

double Timeline::last_time() const {
  double time = 0;
  for (const auto& [name, node] : state_.nodes) time = std::max(time, node.latest_time);
  return time;
}

Sample Timeline::as_counted(const std::string& node, Sample sample) const {
  const auto count = [&](const auto& table, const auto& series, auto& values) {
    for (const auto& info : table) {
      auto& value = values[info.metric];
      if (!value) continue;
      const Series::State& counted = series[info.metric].state;
      if (counted.time == sample.time) {
        value = counted.latest.value_or(0);
      } else {
        value = {};
      }
    }
  };
  const NodeTimeline& timeline = state_.nodes.at(node);
  count(metric_table, timeline.series, sample.values);
  for (size_t gpu = 0; gpu < sample.gpus.size(); ++gpu) {
    count(gpu_metric_table, timeline.gpus.at(gpu).series, sample.gpus[gpu].values);
  }
  return sample;
}

double Timeline::memory_sum() const {
  double sum = 0;
  for (const auto& [name, node] : state_.nodes) {
    if (node.status == NodeStatus::ok && node.latest_time > state_.stale_until)
      sum += node.series[Metric::memory].latest().value_or(0);
  }
  return sum;
}

}  // namespace jobperf
