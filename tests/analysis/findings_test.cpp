#include "analysis/findings.hpp"

#include <gtest/gtest.h>

#include <random>

#include "analysis/phases.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "support/invented_run.hpp"

namespace jobperf {
namespace {

class Findings : public testing::Test, protected InventedRun {
 protected:
  std::string ids() const {
    std::vector<std::string> found;
    for (const auto& finding : report().findings)
      found.push_back(std::string(info_of(finding.rule).id) + (finding.level == Level::warning ? "!" : ""));
    return join(found, " ");
  }
  std::string message() const { return report().findings.at(0).message; }
};

TEST_F(Findings, AWellSizedJobHasNone) {
  EXPECT_EQ(ids(), "");
  give_gpus(90, 40);
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, AShortJobIsJudgedOnlyByItsEnd) {
  job.elapsed_seconds = 200;
  first = second = {0.1, 1};
  EXPECT_EQ(ids(), "");
  job.state = "TIMEOUT";
  EXPECT_EQ(ids(), "timeout!");
  limits.min_runtime_seconds = 100;
  EXPECT_EQ(ids(), "timeout! low-cpu! memory-overrequested");
}

TEST_F(Findings, AJobKilledForMemoryIsNeverToldToAskForLess) {
  first.memory_gib = second.memory_gib = 1;
  EXPECT_EQ(ids(), "memory-overrequested");
  job.steps = {{.state = "OUT_OF_MEMORY"}};
  EXPECT_EQ(ids(), "out-of-memory!");
}

TEST_F(Findings, TheSitesDefaultMemoryAndWholeNodesAreNoWaste) {
  first.memory_gib = second.memory_gib = 1;
  partition_limits = {.default_core_memory_bytes = 2 * gib, .node_cores = 64};
  EXPECT_EQ(ids(), "memory-overrequested");
  partition_limits->default_core_memory_bytes = 2.5 * gib;
  EXPECT_EQ(ids(), "");
  partition_limits = {.node_cores = 4};
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, TheFullestNodeDecides) {
  first.memory_gib = 1;
  EXPECT_EQ(ids(), "");
  second.memory_gib = 9.5;
  EXPECT_EQ(ids(), "memory-near-limit!");
}

TEST_F(Findings, MappedFilesThatFillTheLimitMatterOnlyIfTheJobThrashes) {
  second = {.memory_gib = 10, .mapped_gib = 9, .thrash_seconds = 170};
  EXPECT_EQ(ids(), "");
  second.thrash_seconds = 190;
  EXPECT_EQ(ids(), "memory-thrash!");
  EXPECT_TRUE(message().starts_with("The job thrashed for 00:03:10 on n2")) << message();
  EXPECT_TRUE(message().ends_with("Ask for more."));
}

TEST_F(Findings, ThrashingIsTheCauseOfWaitingAlsoInAShortJob) {
  keep_one_node();
  first = {.cores = 0.9, .memory_gib = 1, .runnable = 1, .io_waiting = 3, .thrash_seconds = 900};
  EXPECT_EQ(ids(), "memory-thrash! low-cpu!");
  job.elapsed_seconds = 10;
  first.thrash_seconds = 0.9;
  EXPECT_EQ(ids(), "");
  first.thrash_seconds = 1;
  EXPECT_EQ(ids(), "memory-thrash!");
}

TEST_F(Findings, AccountedMemoryIsNearTheLimitOnlyIfItLeavesOutCache) {
  account(28000, 19.5);
  EXPECT_EQ(ids(), "");
  job.accounting_counts_cache = false;
  EXPECT_EQ(ids(), "memory-near-limit!");
}

TEST_F(Findings, APolledPeakAboveTheEnforcedLimitIsNoSignOfNeed) {
  account(28000, 32);
  job.accounting_counts_cache = false;
  job.memory_limit_is_enforced = true;
  EXPECT_EQ(ids(), "");
  EXPECT_EQ(*report().used.memory_peak().estimate, 20 * gib);
  EXPECT_TRUE(contains(report().notes.at(0), "once for each process"));
}

TEST_F(Findings, SteadyGrowthTellsTheTimeLeftButOneJumpDoesNot) {
  job.state = "RUNNING";
  job.requested.walltime_seconds = 36000;
  change = [](double time, Use& use) { use.memory_gib = 4 + (4 * time / 3600); };
  EXPECT_EQ(ids(), "memory-growth!");
  EXPECT_TRUE(contains(message(), "GiB an hour, and would reach the limit in 00:30:")) << message();
  job.requested.walltime_seconds = 4000;
  EXPECT_EQ(ids(), "");
  job.requested.walltime_seconds = 36000;
  change = [](double time, Use& use) { use.memory_gib = time < 2500 ? 4 : 8; };
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, CoresThatWereNotAskedForAreNoWaste) {
  first.cores = second.cores = 3;
  EXPECT_EQ(ids(), "low-cpu");
  job.cores_asked = 6;
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, NodesThatDoNothingOrMuchLess) {
  second.cores = 0;
  EXPECT_EQ(ids(), "idle-node! low-cpu!");
  second.cores = 1.5;
  EXPECT_EQ(ids(), "imbalance low-cpu");
  second.cores = 3;
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, AccountingShowsANodeWithoutSteps) {
  account(14000, 8);
  job.steps[0].nodes = std::make_shared<std::vector<std::string>>(1, "n1");
  EXPECT_EQ(ids(), "low-cpu! idle-node");
}

TEST_F(Findings, SerialMeansOneCoreThroughout) {
  keep_one_node();
  first.cores = 0.99;
  EXPECT_EQ(ids(), "serial! low-cpu!");
  change = [](double time, Use& use) { use.cores = time < 900 ? 4 : 0.05; };
  EXPECT_EQ(ids(), "low-cpu! phases");
  change = {};
  job.cores_asked = 1;
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, ThreadsThatCompete) {
  first.runnable = 5;
  first.crowded = 1;
  EXPECT_EQ(ids(), "");
  first.runnable = 64;
  first.crowded = 60;
  EXPECT_EQ(ids(), "oversubscribed!");
  keep_one_node();
  first = {.cores = 1, .runnable = 4, .crowded = 3};
  EXPECT_EQ(ids(), "pinned! low-cpu!");
}

TEST_F(Findings, WaitingForIoMattersOnlyWhereCoresAreIdle) {
  first.io_waiting = second.io_waiting = 3;
  EXPECT_EQ(ids(), "");
  first.cores = second.cores = first.runnable = second.runnable = 1;
  EXPECT_EQ(ids(), "io-bound! low-cpu!");
}

TEST_F(Findings, AnIdleTailIsLongAndAtTheEnd) {
  change = [](double time, Use& use) { use.cores *= time < 3000 ? 1 : 0; };
  EXPECT_EQ(ids(), "idle-tail!");
  change = [](double time, Use& use) { use.cores *= time < 3450 ? 1 : 0; };
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, AGpuJobIsJudgedByItsGpusWhereTheyWereMeasured) {
  for (const auto& [percent, expected] :
       {std::pair(0, "idle-gpu!"), {10, "low-gpu!"}, {20, "low-gpu"}, {60, ""}}) {
    give_gpus(percent, 40);
    EXPECT_EQ(ids(), expected);
  }
  first.gpu_percent = 90;
  second.gpu_percent = 8;
  EXPECT_TRUE(message().starts_with("GPU 1 on n2 has been busy 8 % of the time, and another 90 %."));
  second.gpu_percent = 0;
  EXPECT_TRUE(message().starts_with("1 of the job's 2 GPUs went unused."));
  EXPECT_TRUE(message().ends_with(" Idle: GPU 1 on n2."));
  first.gpu_percent = second.gpu_percent = Absent{"MIG"};
  EXPECT_EQ(ids(), "");
  first.cores = second.cores = 1;
  EXPECT_EQ(ids(), "low-cpu");
  first.cores = second.cores = 3.1;
  EXPECT_EQ(ids(), "");
}

TEST_F(Findings, GpusThatStopAfterABusyStart) {
  give_gpus(95, 40);
  change = [](double time, Use& use) { use.gpu_percent = time < 2400 ? 95 : 0; };
  EXPECT_EQ(ids(), "idle-gpu! phases");
}

TEST_F(Findings, GpuMemoryIsJudgedUnlessTheCardIsShared) {
  for (const double gibibytes : {5, 79}) {
    give_gpus(90, gibibytes);
    first.gpu_is_shared = false;
    EXPECT_EQ(ids(), "gpu-memory");
    first.gpu_is_shared = true;
    EXPECT_EQ(ids(), "");
  }
}

TEST_F(Findings, NoSmallerCardIsSuggestedWhereTheDriverMissesSomeMemory) {
  give_gpus(90, 5);
  for (const char* model : {"NVIDIA GH200 480GB", "AMD Instinct MI300A", "AMD APU"}) {
    first.gpu_model = model;
    EXPECT_EQ(ids(), "");
  }
}

TEST_F(Findings, AWholeHasTheWarningsOfItsParts) {
  JobSet set{.id = "7", .kind = JobKind::array};
  for (const double cpu_seconds : {28800, 28800, 28800, 28800, 28800, 100}) {
    job.id = job.raw_id = "7_" + std::to_string(set.jobs.size());
    job.cpu_seconds = cpu_seconds;
    set.jobs.push_back(job);
  }
  Report whole = report_of(set, {}, 3600);
  add_findings(whole, limits);
  ASSERT_EQ(whole.findings.size(), 1);
  EXPECT_TRUE(whole.findings[0].message.starts_with("7_5: The job has used 0 % of its CPU time."));
}

TEST_F(Findings, OnlyACompletedJobTookTooLittleTime) {
  job.requested.walltime_seconds = 36000;
  EXPECT_EQ(ids(), "time-overrequested");
  job.state = "FAILED";
  EXPECT_EQ(ids(), "");
}

std::vector<Phase> phases_of(double noise, unsigned seed, double (*cores_at)(int step)) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> factor(1 - noise, 1 + noise);
  Profile profile;
  for (int step = 0; step < 720; ++step)
    profile.add({step * 10.0, (step + 1) * 10.0, cores_at(step) * factor(random) * 10});
  return find_phases(profile.buckets(1), Thresholds().phase_ratio);
}

TEST(Phases, FourCoresAndThenSixtyFour) {
  const auto phases = phases_of(0.1, 1, [](int step) { return step < 200 ? 4.0 : 64.0; });
  ASSERT_EQ(phases.size(), 2);
  EXPECT_NEAR(phases[0].cores, 4, 1);
  EXPECT_NEAR(phases[1].cores, 64, 1);
  EXPECT_NEAR(phases[1].start_time, 2000, 64);
  EXPECT_EQ(phases_of(0.1, 1, [](int step) { return step < 200 || step > 600 ? 4.0 : 64.0; }).size(), 3);
}

TEST(Phases, NoneInNoiseOrRhythm) {
  for (unsigned seed = 0; seed < 20; ++seed)
    EXPECT_TRUE(phases_of(1, seed, [](int /*step*/) { return 32.0; }).empty()) << seed;
  EXPECT_TRUE(phases_of(0.1, 1, [](int step) { return step % 120 < 60 ? 4.0 : 64.0; }).empty());
}

}  // namespace
}  // namespace jobperf
