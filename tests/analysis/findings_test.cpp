#include "analysis/findings.hpp"

#include <gtest/gtest.h>

#include "model/text.hpp"

namespace jobperf {
namespace {

// An hour on two nodes of four cores and 10 GiB, well used.
class Findings : public testing::Test {
 protected:
  struct Use {
    double cores = 3.9;
    double memory_gib = 8;
    std::optional<double> gpu_percent;
  };

  Findings() {
    job.start_time = 0;
    job.elapsed_seconds = 3600;
    job.requested = {2, 8, 20 * gib, 0, 4000};
    job.nodes = {{"n1", 4, 10 * gib}, {"n2", 4, 10 * gib}};
  }

  std::string ids() const {
    Timeline timeline;
    const double seconds = *job.elapsed_seconds;
    for (const double time : {0.0, seconds}) {
      for (const auto& [name, use] : {std::pair("n1", first), std::pair("n2", second)}) {
        Sample sample{.time = time, .last = time > 0};
        sample.values[Metric::cpu] = use.cores * time;
        for (const auto metric : {Metric::memory, Metric::memory_peak, Metric::memory_peak_upper})
          sample.values[metric] = use.memory_gib * gib;
        if (use.gpu_percent) sample.gpus.emplace_back().values[GpuMetric::utilization] = *use.gpu_percent;
        if (time == 0) timeline.begin(name, {"cgroup v2", Source::measured, Source::measured});
        timeline.add(name, sample);
      }
    }
    std::vector<std::string> found;
    for (const auto& finding : build_report(job, timeline, seconds).findings)
      found.push_back(finding.id + (finding.severity == Severity::warning ? "!" : ""));
    return join(found, " ");
  }

  Job job{.state = "COMPLETED"};
  Use first;
  Use second;
};

TEST_F(Findings, AWellSizedJobHasNone) {
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, AShortJobIsJudgedOnlyByItsEnd) {
  job.elapsed_seconds = 200;
  first = second = {0.1, 1};
  EXPECT_EQ(ids(), "");
  job.state = "TIMEOUT";
  EXPECT_EQ(ids(), "timeout!");
}

TEST_F(Findings, AJobKilledForMemoryIsNeverToldToAskForLess) {
  first.memory_gib = second.memory_gib = 1;
  EXPECT_EQ(ids(), "memory-overrequested");
  job.steps = {{.state = "OUT_OF_MEMORY"}};
  EXPECT_EQ(ids(), "out-of-memory!");
}

TEST_F(Findings, TheFullestNodeDecides) {
  first.memory_gib = 1;
  EXPECT_EQ(ids(), "");
  second.memory_gib = 9.5;
  EXPECT_EQ(ids(), "memory-near-limit!");
}

TEST_F(Findings, CoresThatWereNotAskedForAreNoWaste) {
  first.cores = second.cores = 3;
  EXPECT_EQ(ids(), "low-cpu");
  job.cores_asked = 6;
  EXPECT_EQ(ids(), "");
  second.cores = 0;
  EXPECT_EQ(ids(), "idle-node! low-cpu!");
}

TEST_F(Findings, AGpuJobIsJudgedByItsGpusWhereTheyWereMeasured) {
  job.requested.gpus = 2;
  first.cores = second.cores = 1;
  EXPECT_EQ(ids(), "");
  for (const auto& [percent, expected] :
       {std::pair(0, "idle-gpu!"), {10, "low-gpu!"}, {20, "low-gpu"}, {60, ""}}) {
    first.gpu_percent = second.gpu_percent = percent;
    EXPECT_EQ(ids(), expected);
  }
}

TEST_F(Findings, AWholeHasTheWarningsOfItsParts) {
  JobSet set{.id = "7", .kind = JobKind::array};
  for (const double cpu_seconds : {28800, 28800, 28800, 28800, 28800, 100}) {
    job.id = job.raw_id = "7_" + std::to_string(set.jobs.size());
    job.cpu_seconds = cpu_seconds;
    set.jobs.push_back(job);
  }
  const auto findings = build_report(set, {}, 3600).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_TRUE(findings[0].message.starts_with("7_5: The job has used 0 % of its CPU time."));
}

TEST_F(Findings, OnlyACompletedJobTookTooLittleTime) {
  job.requested.walltime_seconds = 36000;
  EXPECT_EQ(ids(), "time-overrequested");
  job.state = "FAILED";
  EXPECT_EQ(ids(), "");
}

}  // namespace
}  // namespace jobperf
