#include <gtest/gtest.h>

#include "model/host_list.hpp"
#include "model/timeline.hpp"
#include "model/total.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

using Names = std::vector<std::string>;

TEST(Units, SizesAreBinary) {
  EXPECT_EQ(parse_size("1.5G"), 1.5 * gib);
  EXPECT_EQ(parse_size("800", mib), 800 * mib);
  for (const auto* text : {"", "G", "-1K", "nan", "1X"}) EXPECT_FALSE(parse_size(text)) << text;
}

TEST(Units, Intervals) {
  EXPECT_EQ(parse_interval("500ms"), 0.5);
  EXPECT_EQ(parse_interval("1m30s"), 90);
  EXPECT_EQ(parse_interval("1.5h"), 5400);
  EXPECT_EQ(parse_interval("10"), 10);
  for (const auto* text : {"", "s", "1m30", "-1s", "1w", "1..2s"}) EXPECT_FALSE(parse_interval(text)) << text;
}

TEST(Units, Formats) {
  EXPECT_EQ(format_bytes(0), "0 B");
  EXPECT_EQ(format_bytes(248 * gib), "248 GiB");
  EXPECT_EQ(format_bytes(1200 * mib), "1.17 GiB");
  EXPECT_EQ(format_duration(183600), "2-03:00:00");
  EXPECT_EQ(format_duration(59.6), "00:01:00");
  EXPECT_EQ(format_rfc3339(1772352000.25), "2026-03-01T08:00:00.250Z");
}

TEST(HostList, Expands) {
  EXPECT_EQ(expand_hosts("n[08-10,7],gpu1"), Names({"n08", "n09", "n10", "n7", "gpu1"}));
  EXPECT_EQ(expand_hosts("r[1-2]n[1-2]-ib"), Names({"r1n1-ib", "r1n2-ib", "r2n1-ib", "r2n2-ib"}));
  EXPECT_EQ(expand_hosts(""), Names());
}

TEST(HostList, RefusesMalformedAndHugeLists) {
  for (const auto* list :
       {"n[1", "n1]", "n[]", "n[2-1]", "n[a]", ",", "n[0-99999999999]", "a[1-999]b[1-999]"}) {
    EXPECT_FALSE(expand_hosts(list)) << list;
  }
}

TEST(HostList, ANameHasAtMost255Bytes) {
  EXPECT_EQ(expand_hosts(std::string(253, 'n') + "[9-10]").value().size(), 2);
  EXPECT_FALSE(expand_hosts(std::string(254, 'n') + "[9-10]"));
}

TEST(HostList, CompressesBack) {
  for (const auto* list : {"n[1-3,7]", "n[08-12],gpu1,login", "n[9-10,010]", "n[009,10]", "n[1,02]", "a1,b2",
                           "b2,a1", "x12345678901234567890"}) {
    EXPECT_EQ(compress_hosts(*expand_hosts(list)), list);
  }
}

TEST(Reason, OutlivesTheTextThatItWasMadeOf) {
  Figure copy;
  {
    const Figure figure = Absent{std::string(40, 'x')};
    copy = figure;
  }
  EXPECT_EQ(copy.reason(), std::string(40, 'x'));
  EXPECT_EQ(Figure(Absent{"why"}), Figure(Absent{std::string("why")}));
  EXPECT_NE(Figure(Absent{"why"}), Figure(Absent{"why not"}));
  EXPECT_EQ(Figure(Absent{""}), Figure());
}

TEST(CombinedTotal, NamesANodeOnceForAllItsGpus) {
  CombinedTotal total(Combine::mean);
  for (const char* node : {"n1", "n1", "n2", "n2"})
    total.add({.estimate = 50, .coverage = 0.5, .unseen = "half was sampled"}, 1, node);
  EXPECT_EQ(total.result().unseen, "on n[1-2], half was sampled");
}

Sample sample_of(double time, Metric metric, double value, bool last = false) {
  Sample sample{.time = time, .last = last};
  sample.values[metric] = value;
  return sample;
}

TEST(Timeline, ACounterNeverFallsAndSurvivesANewSampler) {
  Timeline timeline;
  timeline.begin("n", {});
  const Series& cpu = timeline.nodes().at("n").series[Metric::cpu];
  timeline.add("n", sample_of(0, Metric::cpu, 10));
  timeline.add("n", sample_of(2, Metric::cpu, 14));
  EXPECT_EQ(cpu.rate(), 2);
  timeline.add("n", sample_of(4, Metric::cpu, 13.9));
  EXPECT_EQ(cpu.latest(), 14);

  timeline.begin("n", {});
  timeline.add("n", sample_of(10, Metric::cpu, 0));
  timeline.add("n", sample_of(11, Metric::cpu, 3));
  EXPECT_EQ(cpu.latest(), 17);
  EXPECT_EQ(cpu.rate(), 3);
}

TEST(Timeline, TeardownIsNotThePresent) {
  Timeline timeline;
  timeline.add("n", sample_of(0, Metric::memory, 500));
  timeline.add("n", sample_of(1, Metric::memory, 0, true));
  EXPECT_EQ(timeline.nodes().at("n").series[Metric::memory].latest(), 500);
}

TEST(Timeline, MemoryThatMovesBetweenNodesCountsOnce) {
  Timeline timeline;
  timeline.add("a", sample_of(0.00, Metric::memory, 0));
  timeline.add("b", sample_of(0.01, Metric::memory, 100));
  timeline.add("a", sample_of(2.00, Metric::memory, 100));
  timeline.add("b", sample_of(2.01, Metric::memory, 0));
  timeline.add("b", sample_of(4.00, Metric::memory, 30));
  timeline.add("a", sample_of(4.01, Metric::memory, 30));
  EXPECT_EQ(timeline.memory_sum_peak(), 100);
}

}  // namespace
}  // namespace jobperf
