#include "store/live_history.hpp"

#include <gtest/gtest.h>

#include <map>

namespace jobperf::store {
namespace {

// A chart stores chunks that are not full yet, which later samples must replace and not repeat.
TEST(LiveHistory, ChartsBetweenSamplesNeitherLoseNorRepeatAny) {
  constexpr int ticks = 2500;  // more than two chunks
  LiveHistory live(1);
  const auto history = live.of("job");
  for (int tick = 1; tick <= ticks; ++tick) {
    Sample sample{.time = 1000.0 + tick};
    sample.values[Metric::memory] = tick;
    for (const char* node : {"n1", "n2"}) live.node_event("job", node, sample);
    if (tick % 256 != 0 && tick % 300 != 0) continue;
    const auto traces = history->chart({1000, sample.time, 1, {"memory_bytes"}});
    ASSERT_EQ(traces.size(), 2);
    for (const Trace& trace : traces) EXPECT_EQ(trace.points.at(0).value().high, tick);
  }

  std::map<std::string, int> counts;
  history->replay([&](const std::string& node, const Sample& sample) {
    EXPECT_EQ(sample.values[Metric::memory], ++counts[node]);
  });
  EXPECT_EQ(counts, (std::map<std::string, int>{{"n1", ticks}, {"n2", ticks}}));
}

}  // namespace
}  // namespace jobperf::store
