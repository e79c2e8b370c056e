#include "sources/site_samples.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "store/live_history.hpp"

namespace jobperf::sources {
namespace {

// Most reports draw nothing, so the samples are stored for charts only when one is wanted.
class SiteHistory final : public History {
 public:
  SiteHistory(std::vector<NodeSample> samples, double interval_seconds)
      : samples_(std::move(samples)), interval_seconds_(interval_seconds) {}

  std::vector<Trace> chart(const ChartRequest& request) const override { return stored().chart(request); }
  void replay(const Visitor& visit) const override { stored().replay(visit); }

 private:
  const History& stored() const {
    std::call_once(once_, [&] {
      store::LiveHistory history(interval_seconds_);
      for (const auto& [node, sample] : std::exchange(samples_, {})) history.node_event("job", node, sample);
      stored_ = history.of("job");
    });
    return *stored_;
  }

  mutable std::vector<NodeSample> samples_;
  double interval_seconds_;
  mutable std::once_flag once_;
  mutable std::shared_ptr<const History> stored_;
};

Sample sketched_gauges(const DaemonReport& stay, double seconds) {
  Sample sample;
  sample.values[Metric::memory] = stay.memory_timeline.at(seconds);
  for (const auto& gpu : stay.measured.gpus) {
    const GpuDetails& details = stay.details_of(gpu);
    GpuSample& reading =
        sample.gpus.emplace_back(GpuSample{.uuid = gpu.latest.uuid, .model = gpu.latest.model});
    reading.values[GpuMetric::utilization] = {details.utilization_timeline.at(seconds), never_sampled};
    reading.values[GpuMetric::memory] = {details.memory_timeline.at(seconds), never_sampled};
  }
  return sample;
}

// Each part of the timeline becomes a sample at its end.
void add_sketched_samples(const DaemonReport& stay, double& cpu_seconds, std::vector<NodeSample>& samples) {
  const Sketch& cores = stay.cores_timeline;
  for (size_t part = 0; part < cores.points.size(); ++part) {
    const double from = static_cast<double>(part) * cores.step_seconds;
    const double to = std::min(from + cores.step_seconds, stay.run_seconds());
    if (to <= from || !cores.points[part]) continue;
    if (part == 0 || !cores.points[part - 1]) {
      Sample& first = samples.emplace_back(NodeSample{stay.node, {.time = stay.start_time + from}}).sample;
      first.values[Metric::cpu] = cpu_seconds;
    }
    Sample sample = sketched_gauges(stay, from + (cores.step_seconds / 2));
    sample.time = stay.start_time + to;
    sample.values[Metric::cpu] = cpu_seconds += *cores.points[part] * (to - from);
    samples.push_back({stay.node, std::move(sample)});
  }
}

}  // namespace

RecordingFacts site_history(std::vector<NodeSample> samples, double interval_seconds) {
  RecordingFacts facts{.samples = static_cast<double>(samples.size()),
                       .interval_seconds = interval_seconds,
                       .first_time = samples.front().sample.time,
                       .last_time = samples.back().sample.time,
                       .is_the_sites = true};
  facts.history = std::make_shared<SiteHistory>(std::move(samples), interval_seconds);
  return facts;
}

std::optional<RecordingFacts> site_history(const std::vector<const DaemonReport*>& stays) {
  std::vector<NodeSample> samples;
  std::map<std::string, double> cpu_seconds;
  double interval_seconds = 0;
  for (const DaemonReport* stay : stays) {
    add_sketched_samples(*stay, cpu_seconds[stay->node], samples);
    interval_seconds = std::max(interval_seconds, stay->cores_timeline.step_seconds);
  }
  if (samples.empty()) return std::nullopt;
  std::ranges::stable_sort(samples, {}, [](const NodeSample& one) { return one.sample.time; });
  return site_history(std::move(samples), interval_seconds);
}

}  // namespace jobperf::sources
