#include "tui/frame.hpp"

#include <algorithm>
#include <map>

#include "analysis/runs.hpp"

namespace jobperf::tui {
namespace {

void add_reading(float& sum, double value) {
  if (!std::isnan(value)) sum = static_cast<float>((std::isnan(sum) ? 0 : sum) + value);
}

void add_figure(float& sum, const Figure& figure, double weight = 1) {
  if (figure) add_reading(sum, *figure * weight);
}

double gpu_weight(const NodeReport& node) {
  const auto is_known = [](const GpuReport& gpu) {
    return static_cast<bool>(gpu.totals.utilization_mean_percent.estimate);
  };
  return static_cast<double>(std::ranges::count_if(node.gpus.items, is_known));
}

void add_up(const std::vector<Host>& hosts, Frame& frame) {
  double gpus = 0;
  for (size_t host = 0; host < hosts.size(); ++host) {
    const Reading& reading = frame.hosts[host];
    const double weight = std::isnan(reading.gpu_percent) ? 0 : gpu_weight(*hosts[host].node);
    add_reading(frame.whole.cores, reading.cores);
    add_reading(frame.whole.memory_bytes, reading.memory_bytes);
    add_reading(frame.whole.gpu_memory_bytes, reading.gpu_memory_bytes);
    add_reading(frame.whole.gpu_percent, reading.gpu_percent * weight);
    gpus += weight;
  }
  frame.whole.gpu_percent /= static_cast<float>(std::max(gpus, 1.0));
}

void add_trace(const Trace& trace, size_t host, const NodeReport& node, std::vector<Frame>& frames) {
  const bool is_memory = trace.metric == "memory_bytes";
  float Reading::* field = is_memory ? &Reading::memory_bytes : &Reading::cores;
  if (!trace.gpu.empty()) field = is_memory ? &Reading::gpu_memory_bytes : &Reading::gpu_percent;
  const double weight = field == &Reading::gpu_percent ? 1 / std::max(gpu_weight(node), 1.0) : 1;
  for (size_t point = 0; point < frames.size(); ++point) {
    if (const auto& spread = trace.points[point])
      add_reading(frames[point].hosts[host].*field, (is_memory ? spread->high : spread->mean) * weight);
  }
}

}  // namespace

std::vector<Host> hosts_of(const Report& report) {
  std::vector<Host> hosts;
  for (const Report* run : runs_of(report)) {
    for (const auto& node : run->nodes)
      hosts.push_back({run, &node, node.allocation.name + (run == &report ? "" : " " + run->job.id)});
  }
  return hosts;
}

Frame present_frame(const Report& report) {
  const auto hosts = hosts_of(report);
  Frame frame{.time = report.time, .hosts = std::vector<Reading>(hosts.size())};
  for (size_t host = 0; host < hosts.size(); ++host) {
    if (!hosts[host].run->job.is_running() || hosts[host].node->saw_the_end) continue;
    const NodeReport& node = *hosts[host].node;
    Reading& reading = frame.hosts[host];
    add_figure(reading.cores, node.rates[Metric::cpu]);
    add_figure(reading.memory_bytes, node.values[Metric::memory]);
    for (const auto& gpu : node.gpus.items) {
      add_figure(reading.gpu_percent, gpu.latest.values[GpuMetric::utilization],
                 1 / std::max(gpu_weight(node), 1.0));
      add_figure(reading.gpu_memory_bytes, gpu.latest.values[GpuMetric::memory]);
    }
  }
  add_up(hosts, frame);
  return frame;
}

std::vector<Frame> recorded_frames(const Report& report) {
  constexpr double most_frames = 400;
  if (!report.recording) return {};
  const RecordingFacts& facts = *report.recording;
  const double seconds = facts.last_time - facts.first_time;
  const double count =
      std::clamp(std::round(seconds / std::max(facts.interval_seconds, 0.01)), 1.0, most_frames);
  const auto hosts = hosts_of(report);
  std::vector<Frame> frames(static_cast<size_t>(count), {.hosts = std::vector<Reading>(hosts.size())});
  std::map<std::pair<const Report*, std::string>, size_t> places;
  for (size_t host = 0; host < hosts.size(); ++host)
    places[{hosts[host].run, hosts[host].node->allocation.name}] = host;

  const ChartRequest request{facts.first_time,
                             facts.last_time,
                             frames.size(),
                             {"cpu_seconds", "memory_bytes"},
                             {"utilization_percent", "memory_bytes"}};
  for (const Report* run : runs_of(report)) {
    if (!run->recording) continue;
    for (const auto& trace : run->recording->history->chart(request)) {
      if (const auto place = places.find({run, trace.node}); place != places.end())
        add_trace(trace, place->second, *hosts[place->second].node, frames);
    }
  }
  double time = facts.first_time;
  for (auto& frame : frames) {
    frame.time = time += seconds / count;
    add_up(hosts, frame);
  }
  return frames;
}

Reading Scene::now(size_t host) const {
  if (frames.empty()) return {};
  if (host == whole_job) return frames.back().whole;
  return host < frames.back().hosts.size() ? frames.back().hosts[host] : Reading();
}

std::vector<float> Scene::shares(size_t host, float Reading::* field, const Figure& top, size_t count) const {
  std::vector<float> values;
  float highest = 1;
  for (const auto& frame : frames.last(std::min(count, frames.size()))) {
    if (host == whole_job) {
      values.push_back(frame.whole.*field);
    } else {
      values.push_back(host < frame.hosts.size() ? frame.hosts[host].*field : no_reading);
    }
    highest = std::fmax(highest, values.back());
  }
  for (float& value : values) value /= top.value_or(0) > 0 ? static_cast<float>(*top) : highest;
  return values;
}

}  // namespace jobperf::tui
