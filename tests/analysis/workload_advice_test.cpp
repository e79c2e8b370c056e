#include "session/workload_advice.hpp"

#include <gtest/gtest.h>

#include <deque>

#include "analysis/whole_report.hpp"
#include "model/text.hpp"
#include "scheduler/array_tasks.hpp"
#include "session/array_advice.hpp"
#include "support/measured_run.hpp"

namespace jobperf {
namespace {

class Workloads : public testing::Test {
 protected:
  // Each starts after the one before, and has a name of its own unless it is given one.
  void add(MeasuredRun run, int count = 1) {
    for (const bool is_named = run.name != MeasuredRun().name; count > 0; --count) {
      const std::string number = std::to_string(reports.size() + 1);
      run.id = is_array ? "9_" + number : number;
      run.start_time = 1e5 * static_cast<double>(reports.size());
      if (!is_named && !is_array) run.name = "align_" + number;
      jobs.push_back(&reports.emplace_back(run.report()));
    }
  }
  WorkloadAdvice advice() const { return advise_workload(jobs, {}); }
  Suggestion suggestion() const { return advice().suggestion.value(); }
  std::string lines() const { return join(suggestion().directives.lines, " "); }
  double mebibytes() const { return *suggestion().directives.totals.memory_bytes / mib; }
  ArrayAdvice array_advice(std::string_view script = "") const {
    return advise_array(whole_report("9", JobKind::array, {reports.begin(), reports.end()}), {}, script);
  }

  bool is_array = false;
  std::deque<Report> reports;
  std::vector<const Report*> jobs;
};

TEST_F(Workloads, TheMarginFallsAsRunsAgree) {
  const MeasuredRun run{.peak_bytes = 20 * gib, .asked_bytes = 64 * gib};
  add(run, 2);
  EXPECT_EQ(mebibytes(), 32 * 1024);
  add(run, 8);
  EXPECT_EQ(mebibytes(), 24 * 1024);
  add(run, 90);
  EXPECT_EQ(mebibytes(), 20.5 * 1024);
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::bounded);
  EXPECT_EQ(suggestion().provisional, "");
  EXPECT_DOUBLE_EQ(advice().saved_gib_hours, (64 - 20.5) * 100 / 6);
}

TEST_F(Workloads, ALongTailKeepsTheMarginWide) {
  add({.peak_bytes = gib}, 99);
  add({.peak_bytes = 2 * gib});
  EXPECT_EQ(mebibytes(), 3 * 1024);
}

TEST_F(Workloads, PollsNeverEarnASmallMargin) {
  add({.peak_bytes = 4 * gib, .asked_bytes = 64 * gib, .is_recorded = false}, 100);
  EXPECT_EQ(mebibytes(), 6 * 1024);
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::estimated);
}

TEST_F(Workloads, ASingleRunIsProvisional) {
  add({});
  EXPECT_EQ(lines(), "#SBATCH --mem=1536M");
  EXPECT_TRUE(contains(suggestion().provisional, "only one run"));
}

TEST_F(Workloads, UnseenRunsMakeAnEstimateIfTheyAreFewAndElseKeepTheRequest) {
  const MeasuredRun unseen{.peak_bytes = 3 * mib, .seconds = 20, .is_recorded = false};
  add({}, 18);
  add(unseen, 2);
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::estimated);
  EXPECT_EQ(mebibytes(), 2048);
  EXPECT_TRUE(contains(join(suggestion().remarks, ""), "2 of the 20 completed runs was not seen"));
  EXPECT_EQ(advice().workload.peak_bytes.size(), 18);
  add(unseen);
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::kept);
  EXPECT_FALSE(advice().sets_memory);
}

TEST_F(Workloads, ARunThatFailedAtOnceCountsOnlyIfItReachedMore) {
  add({}, 3);
  add({.state = "FAILED", .peak_bytes = mib, .seconds = 2, .is_recorded = false});
  add({.state = "RUNNING", .peak_bytes = mib, .seconds = 2});
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::bounded);
  add({.state = "FAILED", .peak_bytes = 2 * gib});
  EXPECT_EQ(mebibytes(), 3 * 1024);
}

TEST_F(Workloads, AKillCountsUntilItsOwnRetryShowsTheNeed) {
  add({}, 3);
  add({.name = "align_big", .state = "OUT_OF_MEMORY", .peak_bytes = 8 * gib});
  EXPECT_EQ(mebibytes(), 16 * 1024);
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::estimated);
  const MeasuredRun larger{.peak_bytes = 9 * gib, .asked_bytes = 32 * gib};
  add(larger);
  EXPECT_EQ(mebibytes(), 16 * 1024);
  MeasuredRun retry = larger;
  retry.name = "align_big";
  add(retry);
  EXPECT_EQ(mebibytes(), 14 * 1024);
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::bounded);
}

TEST_F(Workloads, TimeIsCutOnlyAfterManyRunsAndRaisedAfterOneTimeOut) {
  add({.seconds = 3600}, 9);
  EXPECT_FALSE(advice().sets_time);
  EXPECT_EQ(lines(), "#SBATCH --mem=1536M");
  add({.seconds = 3600});
  EXPECT_EQ(lines(), "#SBATCH --mem=1280M #SBATCH --time=02:00:00");
  add({.state = "TIMEOUT", .seconds = 86400});
  EXPECT_EQ(*suggestion().directives.totals.walltime_seconds, 2 * 86400);
}

TEST_F(Workloads, TimeStaysWhileAnInputHasNeverGotToItsEnd) {
  add({}, 20);
  add({.state = "OUT_OF_MEMORY", .peak_bytes = 8 * gib, .seconds = 60});
  EXPECT_EQ(lines(), "#SBATCH --mem=16G");
}

TEST_F(Workloads, OneRetryAnswersAChainOfKillsButNotOneThatNeededMore) {
  for (const double limit : {4 * gib, 8 * gib})
    add({.name = "big", .state = "OUT_OF_MEMORY", .peak_bytes = limit, .asked_bytes = limit});
  add({.name = "big", .peak_bytes = 7 * gib, .asked_bytes = 12 * gib});
  EXPECT_EQ(mebibytes(), 16 * 1024);
  add({.name = "big", .peak_bytes = 9 * gib, .asked_bytes = 32 * gib});
  EXPECT_EQ(mebibytes(), 14 * 1024);
}

TEST_F(Workloads, ItIsProvisionalWhileJobsRunOrTheirCoresDiffer) {
  add({}, 12);
  add({.cores = 2});
  EXPECT_TRUE(contains(suggestion().provisional, "for those with 2 cores"));
  add({.state = "RUNNING", .seconds = 10});
  EXPECT_EQ(suggestion().provisional, "some of its jobs have not ended");
  reports.front().job.requested.nodes = 2;
  EXPECT_FALSE(advice().suggestion);
}

TEST_F(Workloads, RequestsThatFollowTheInputAreLeftAlone) {
  add({.peak_bytes = gib, .asked_bytes = 2 * gib}, 8);
  add({.peak_bytes = 20 * gib, .asked_bytes = 40 * gib});
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::kept);
  EXPECT_EQ(lines(), "");
}

TEST_F(Workloads, JobsWithoutANameGetNoRequest) {
  add({.name = "wrap"}, 12);
  EXPECT_FALSE(advice().suggestion);
  EXPECT_TRUE(contains(advice().why_none, "name says nothing"));
}

TEST_F(Workloads, AnArrayIsSplitWhereAFewTasksNeedFarMore) {
  is_array = true;
  add({}, 6);
  add({.peak_bytes = 1.9 * gib});
  EXPECT_TRUE(array_advice().requests.empty());
  add({.peak_bytes = 5 * gib});
  add({}, 2);
  add({.state = "FAILED", .seconds = 3});
  add({.state = "OUT_OF_MEMORY", .peak_bytes = 8 * gib});
  const ArrayAdvice array = array_advice();
  ASSERT_EQ(array.requests.size(), 2);
  EXPECT_EQ(join(array.requests[0].tasks.commands, ""),
            "sbatch --array=1-7,9-10 --mem=3G --time=00:20:00 SCRIPT");
  EXPECT_EQ(join(array.requests[1].tasks.commands, ""), "sbatch --array=8,11-12 --mem=16G SCRIPT");
  EXPECT_EQ(join(array.failed.commands, ""), "sbatch --array=11-12 --mem=16G SCRIPT");
  EXPECT_EQ(*array_advice("#!/bin/sh\njava Main\n").requests.at(0).suggestion.directives.totals.memory_bytes,
            8 * gib);
  EXPECT_TRUE(array_advice("#!/bin/sh\nsrun --mem=6G solve\n").requests.empty());
  add({.state = "RUNNING"});
  EXPECT_TRUE(array_advice().requests.empty());
}

TEST(ArrayTasks, SlurmTakesAListAndPbsOneRangeAtATime) {
  const TaskIndices indices{0, 1, 2, 7, 10, 20, 30, 31};
  EXPECT_EQ(join(array_options({.engine = "slurm"}, indices), "|"), "--array=0-2,7,10-30:10,31");
  EXPECT_EQ(join(array_options({.engine = "pbs"}, indices), "|"), "-J 0-2|-J 7-8:2|-J 10-30:10|-J 31-32:2");
  EXPECT_EQ(task_indices({.id = "5_[2-6:2%1]", .engine = "slurm"}), (TaskIndices{2, 4, 6}));
  EXPECT_EQ(task_indices({.id = "5[12].head_1", .engine = "pbs"}), (TaskIndices{12}));
}

}  // namespace
}  // namespace jobperf
