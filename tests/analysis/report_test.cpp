#include "analysis/report.hpp"

#include <gtest/gtest.h>

#include "model/steps.hpp"
#include "model/units.hpp"
#include "support/running_job.hpp"

namespace jobperf {
namespace {

Step step(double start, double end, double bytes) {
  return {.start_time = start, .end_time = end, .memory_peak_bytes = bytes};
}

TEST(MemorySweep, AStepShorterThanASecondCounts) {
  Step batch = step(5, 5, 1);
  batch.spans_job = true;
  EXPECT_EQ(*sweep_memory(list_of({batch, step(5, 5, 200), step(5, 5, 200), step(5, 9, 100)}), step_peak),
            201);
  EXPECT_EQ(*sweep_memory(list_of({step(5, 9, 100), step(5, 5, 200)}), step_peak), 300);
  EXPECT_EQ(*sweep_memory(list_of({step(1, 5, 100), step(5, 5, 200), step(5, 9, 100)}), step_peak), 200);
}

TEST(MemorySweep, NoFigureIsNotZero) {
  EXPECT_EQ(sweep_memory(list_of({{.memory_peak_bytes = Absent{"not gathered"}}}), step_peak).reason(),
            "not gathered");
}

TEST(MeasuredUsage, PeaksAtDifferentTimesAreNotAdded) {
  RunningJob running(2);
  running.sample(10, {{5, 100}, {5, 0}});
  running.sample(20, {{10, 0}, {25, 80}});
  const Usage used = running.report(20).used;
  EXPECT_EQ(*used.memory_peak().estimate, 100);
  EXPECT_EQ(*used.memory_peak().upper, 180);
  EXPECT_EQ(*used.cores_now, 2.5);
  EXPECT_EQ(*used.cores_mean, 1.75);
}

TEST(MeasuredUsage, AccountingFillsInOnlyWhatTheNodesForgot) {
  const auto on = [](std::vector<std::string> names) {
    return std::make_shared<std::vector<std::string>>(std::move(names));
  };
  const Step ended{.nodes = on({"n1", "n2"}),
                   .start_time = 0,
                   .end_time = 5,
                   .cpu_seconds = 30,
                   .memory_peak_bytes = 800 * mib};
  RunningJob running(2);
  running.job.steps = {{.id = "batch", .nodes = on({"n1"}), .spans_job = true}, ended};
  running.timeline.set_earlier_steps({ended});
  running.timeline.begin(
      "n1", {.cpu = MeasuredBy::cgroup, .memory = MeasuredBy::cgroup, .ended_steps_cpu_seconds = 10});
  running.timeline.begin("n2", {.cpu = MeasuredBy::cgroup, .memory = MeasuredBy::cgroup});
  running.sample(10, {{11, 400 * mib}, {0, 0}});

  const Report report = running.report(10);
  EXPECT_EQ(*report.nodes.at(0).values[Metric::cpu], 11);
  EXPECT_EQ(*report.nodes.at(1).values[Metric::cpu], 20);
  EXPECT_EQ(*report.used.memory_peak().estimate, 800 * mib);
  EXPECT_EQ(report.used.memory_peak().measured_by, MeasuredBy::accounting);
  EXPECT_EQ(report.used.memory_peak().lower, 400 * mib);
}

TEST(MeasuredUsage, ANodeThatNeverAnsweredLeavesThePeakUnbounded) {
  RunningJob running(2);
  running.sample(10, {{5, 100}});
  running.timeline.set_status("n2", NodeStatus::silent, "it hangs");
  const Report report = running.report(10);
  EXPECT_TRUE(report.used.incomplete);
  EXPECT_EQ(report.used.memory_peak().upper.reason(), "on n2, it hangs");
  EXPECT_FALSE(report.nodes.at(1).values[Metric::cpu]);
}

}  // namespace
}  // namespace jobperf
