#include "analysis/comparison.hpp"

#include <gtest/gtest.h>

#include "model/text.hpp"
#include "support/measured_run.hpp"

namespace jobperf {
namespace {

class Comparisons : public testing::Test {
 protected:
  Comparison of(const std::vector<MeasuredRun>& runs) {
    reports.clear();
    for (MeasuredRun run : runs) {
      run.id = std::to_string(reports.size() + 1);
      reports.push_back(run.report());
    }
    return compare(reports);
  }

  std::vector<Report> reports;
};

TEST_F(Comparisons, TheLargestSizeThatIsStillEfficientIsChosen) {
  const Comparison result =
      of({{.seconds = 400, .cores = 16}, {.seconds = 1000, .cores = 4}, {.seconds = 550, .cores = 8}});
  EXPECT_EQ(result.baseline->job.id, "2");
  EXPECT_DOUBLE_EQ(*result.runs[0].speed_up, 2.5);
  EXPECT_DOUBLE_EQ(*result.runs[0].parallel_efficiency_percent, 62.5);
  EXPECT_DOUBLE_EQ(*result.runs[0].relative_cost, 1.6);
  EXPECT_EQ(
      result.conclusion,
      "Choose 8 cores. Compared with 4 cores, that run was 1.8 times as fast, at 1.1 times the cost. The run "
      "on 16 cores was 2.5 times as fast, at 1.6 times the cost.");
}

TEST_F(Comparisons, ASerialProgramStaysSmall) {
  const Comparison result = of({{}, {.cores = 8, .busy_share = 0.125}});
  EXPECT_EQ(result.conclusion, "Choose 1 core. The run on 8 cores was no faster, at 8.0 times the cost.");
}

TEST_F(Comparisons, OtherWorkIsDoubted) {
  EXPECT_TRUE(of({{.name = "md-1"}, {.name = "md-2", .peak_bytes = 2 * gib, .cores = 2}}).doubts.empty());
  for (const MeasuredRun& other : {MeasuredRun{.name = "sort", .seconds = 300, .cores = 2},
                                   {.seconds = 100, .cores = 2},
                                   {.peak_bytes = 6 * gib, .seconds = 300, .cores = 2},
                                   {.seconds = 2000, .cores = 2}}) {
    const Comparison result = of({{}, other});
    EXPECT_EQ(result.doubts.size(), 1) << other.seconds;
    EXPECT_TRUE(result.conclusion.starts_with("If they did the same work"));
  }
}

TEST_F(Comparisons, OnlyRunsThatCompletedAtTwoSizesGiveAChoice) {
  Comparison result = of({{}, {.state = "TIMEOUT", .seconds = 60, .cores = 2}});
  EXPECT_EQ(result.choice, nullptr);
  EXPECT_FALSE(result.runs[1].speed_up);
  EXPECT_EQ(join(result.remarks, ""), "Job 2 has no speed-up: it is TIMEOUT, not COMPLETED.");
  result = of({{}, {.seconds = 500}});
  EXPECT_EQ(result.choice, nullptr);
  EXPECT_TRUE(contains(result.conclusion, "Job 2 was 1.2 times as fast"));
}

TEST_F(Comparisons, GpusAreTheSizeWhereTheirNumberDiffers) {
  of({{.cores = 8}, {.seconds = 320, .cores = 8}});
  for (const size_t index : {0U, 1U}) {
    Report& run = reports[index];
    run.gpus = static_cast<double>(index + 1);
    run.held.gpu_seconds = *run.gpus * *run.used.walltime_seconds;
  }
  EXPECT_TRUE(compare(reports).conclusion.starts_with("Choose 2 GPUs."));
  reports[1].gpus = 1;
  reports[1].held.gpu_seconds = 320;
  reports[1].job.requested.cores = 32;
  EXPECT_TRUE(compare(reports).conclusion.starts_with("Choose 32 cores."));
  reports[0].gpus = 0;
  EXPECT_EQ(compare(reports).choice, nullptr);
}

}  // namespace
}  // namespace jobperf
