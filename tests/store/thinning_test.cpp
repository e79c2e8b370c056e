#include <algorithm>
#include <cmath>
#include <random>

#include "store/live_history.hpp"
#include "support/property.hpp"

namespace jobperf::store {
namespace {

// One node, sampled each second with any noise, with one spike and perhaps one long gap, and any chart of it.
// Long ones with few points are drawn from rollups, the others from samples.
struct Thinned {
  static constexpr double start = 1772352000;
  static constexpr double spike_bytes = 5000;
  static constexpr int gap_seconds = 1000;

  Thinned() {
    std::minstd_rand noise(static_cast<unsigned>(any_between(1, 1 << 30)));
    LiveHistory history(1);
    for (int tick = 0; tick <= ticks; ++tick) {
      Sample sample{.time = time_of(tick)};
      const auto cores = static_cast<double>(noise() % 9);
      if (tick > 0) cpu_seconds += cores;
      memory.push_back(tick == spike_tick ? spike_bytes : static_cast<double>(100 + (noise() % 900)));
      sample.values[Metric::cpu] = cpu_seconds;
      sample.values[Metric::memory] = memory.back();
      history.node_event("job", "n1", sample);
    }
    traces = history.of("job")->chart({start, time_of(ticks), points, {"cpu_seconds", "memory_bytes"}});
  }

  double time_of(int tick) const { return start + tick + (tick > gap_tick ? gap_seconds : 0); }
  double step() const { return (time_of(ticks) - start) / static_cast<double>(points); }
  size_t point_at(double time) const { return static_cast<size_t>((time - start) / step()); }

  int ticks = any_between(2, 1 << any_between(2, 11));
  int spike_tick = any_between(1, ticks);
  int gap_tick = any_between(0, 1) == 0 ? ticks : any_between(1, ticks);
  size_t points = static_cast<size_t>(any_between(1, 1 << any_between(0, 8)));
  double cpu_seconds = 0;
  std::vector<double> memory;
  std::vector<Trace> traces;
};

void keeps_the_extremes(const Thinned& thinned) {
  const auto& points = thinned.traces.at(1).points;
  double lowest = Thinned::spike_bytes;
  double highest = 0;
  for (size_t index = 0; index < points.size(); ++index) {
    if (!points[index]) continue;
    const auto [low, mean, high] = *points[index];
    RC_ASSERT(low <= mean + 1e-6 && mean <= high + 1e-6);
    lowest = std::min(lowest, low);
    highest = std::max(highest, high);
    // A rollup blurs by at most two points.
    const double point_time = Thinned::start + ((static_cast<double>(index) + 0.5) * thinned.step());
    if (high == Thinned::spike_bytes)
      RC_ASSERT(std::abs(point_time - thinned.time_of(thinned.spike_tick)) <= (2.5 * thinned.step()) + 1);
  }
  RC_ASSERT(points.size() == thinned.points);
  RC_ASSERT(highest == Thinned::spike_bytes);
  RC_ASSERT(lowest == std::ranges::min(thinned.memory));
}

void invents_nothing_in_a_gap(const Thinned& thinned) {
  const size_t last = thinned.point_at(thinned.time_of(thinned.gap_tick + 1) - 0.5);
  for (size_t point = thinned.point_at(thinned.time_of(thinned.gap_tick) + 0.5) + 1; point < last; ++point) {
    for (const auto& trace : thinned.traces) RC_ASSERT(!trace.points.at(point).has_value());
  }
}

void keeps_the_cpu_time(const Thinned& thinned) {
  double seconds = 0;
  for (const auto& point : thinned.traces.at(0).points) seconds += point.value().mean * thinned.step();
  RC_ASSERT(std::abs(seconds - thinned.cpu_seconds) <= thinned.ticks * 1e-4);
}

TEST(ThinningAlways, KeepsPeaksTotalsAndGaps) {
  expect_always([] {
    const Thinned thinned;
    keeps_the_extremes(thinned);
    (thinned.gap_tick < thinned.ticks ? invents_nothing_in_a_gap : keeps_the_cpu_time)(thinned);
  });
}

}  // namespace
}  // namespace jobperf::store
