#include "analysis/suggestion.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "analysis/runs.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/dialect.hpp"
#include "support/invented_run.hpp"

namespace jobperf {
namespace {

class Suggestions : public testing::Test, protected InventedRun {
 protected:
  Suggestions() { job.requested.walltime_seconds = 5400; }

  Suggestion suggestion(size_t copies = 1) const {
    const Report run = report();
    return suggest(std::vector(copies, &run), limits);
  }
  std::string lines(size_t copies = 1) const {
    return join(edit_script(job, suggestion(copies).need).directives.lines, "\n");
  }
};

TEST_F(Suggestions, MemoryFollowsTheBusiestNodeInTheJobsOwnStyle) {
  first.memory_gib = 0.5;
  second.memory_gib = 2;
  EXPECT_EQ(lines(), "#SBATCH --mem=3G");
  EXPECT_EQ(lines(10), "#SBATCH --mem=2464M");
  job.memory_is_per_core = true;
  EXPECT_EQ(lines(), "#SBATCH --mem-per-cpu=768M");
  give_gpus(90, 40);
  job.memory_is_per_gpu = true;
  EXPECT_EQ(lines(), "#SBATCH --mem-per-gpu=3G");
}

TEST_F(Suggestions, ABoundedRequestCoversTheBoundAndHasRoomAboveTheEstimate) {
  first.memory_gib = second.memory_gib = 0.01;
  EXPECT_EQ(lines(), "#SBATCH --mem=320M");
  second.unseen_gib = 1.2;
  EXPECT_EQ(lines(), "#SBATCH --mem=1536M");
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::bounded);
  EXPECT_TRUE(contains(suggestion().memory_reason, "at most 1.21 GiB on its fullest node"));
}

TEST_F(Suggestions, ALooseBoundKeepsTheRequestAndIsNoReasonToAskForLess) {
  first = second = {.memory_gib = 0.01, .unseen_gib = 9.5};
  EXPECT_EQ(lines(), "");
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::kept);
  EXPECT_FALSE(has_finding(report(), Rule::memory_overrequested));
}

TEST_F(Suggestions, AtMostIsSaidOnlyOfTheUpperBound) {
  first = second = {.memory_gib = 0.0005, .unseen_gib = 5.85};
  EXPECT_TRUE(contains(report().findings.at(0).message, "has needed at most 59 %"));
  first.memory_gib = second.memory_gib = 1;
  EXPECT_TRUE(contains(report().findings.at(0).message, "has needed between 10 and 69 %"));
  account(28000, 2);
  EXPECT_TRUE(contains(report().findings.at(0).message, "was seen to use about 10 %"));
}

TEST_F(Suggestions, ManyRunsNarrowTheMarginOfABoundButNotThatOfAPoll) {
  account(28000, 8);
  EXPECT_EQ(suggestion().memory_basis, MemoryBasis::estimated);
  EXPECT_EQ(lines(10), "#SBATCH --mem=6G");
}

TEST_F(Suggestions, MappedFilesAreNeededButAskForMoreOnlyByThrashing) {
  first = second = {.memory_gib = 2, .mapped_gib = 1.9};
  EXPECT_EQ(lines(), "#SBATCH --mem=3G");
  first = second = {.memory_gib = 10, .mapped_gib = 9.9};
  EXPECT_EQ(lines(), "");
  first = second = {.memory_gib = 1, .thrash_seconds = 600};
  EXPECT_EQ(lines(), "#SBATCH --mem=20G");
  partition_limits = {.most_node_memory_bytes = 10 * gib};
  EXPECT_EQ(lines(), "");
}

TEST_F(Suggestions, FilesThatAreReadAgainGetRoomButStreamsDoNot) {
  keep_one_node();
  first.memory_gib = 0.01;
  Report run = report();
  const auto after_io = [&](double read, double written, double from_storage, double to_storage) {
    auto& values = run.nodes.at(0).values;
    values[Metric::read] = read * gib;
    values[Metric::written] = written * gib;
    values[Metric::storage_read] = from_storage * gib;
    values[Metric::storage_written] = to_storage * gib;
    return suggest({&run}, limits);
  };
  EXPECT_NEAR(*after_io(300, 0, 4, 0).need.node_memory_bytes / gib, 4.8, 0.1);
  EXPECT_EQ(after_io(300, 0, 40, 0).memory_basis, MemoryBasis::kept);
  EXPECT_LT(after_io(20, 0, 4, 0).need.node_memory_bytes, 300 * mib);     // too little to be felt in an hour
  EXPECT_LT(after_io(300, 296, 4, 0).need.node_memory_bytes, 300 * mib);  // through pipes
  EXPECT_EQ(after_io(90, 30, 30, 30).memory_basis, MemoryBasis::kept);    // packed, and compared
  EXPECT_LT(after_io(200, 100, 100, 100).need.node_memory_bytes, 300 * mib);  // copied, and read back
  EXPECT_LT(after_io(300, 0, 200, 0).need.node_memory_bytes, 300 * mib);      // a third was cached already
  for (const double evicted : {0, 50, 100}) {  // filled from /dev/zero, and read back
    EXPECT_LT(after_io(200, 100, evicted, 100).need.node_memory_bytes, 300 * mib);
  }
  const Suggestion stream = after_io(300, 300, 0, 300);
  EXPECT_LT(stream.need.node_memory_bytes, 300 * mib);
  EXPECT_TRUE(contains(stream.remarks.at(0), "read 300 GiB that did not come from storage. If"));
}

TEST_F(Suggestions, JavaGetsFourTimesItsPeakUnlessItsHeapIsFixed) {
  first.memory_gib = second.memory_gib = 1;
  Report run = report();
  const auto gibibytes = [&](const char* script) {
    return suggest({&run}, limits, java_heap_in(script)).need.node_memory_bytes.value_or(0) / gib;
  };
  EXPECT_EQ(gibibytes("# java is slow\n./javascript_tool"), 1.5);
  EXPECT_EQ(gibibytes("/usr/bin/java -jar a.jar"), 4);
  run.nodes.at(0).processes = {{.name = "java"}};
  EXPECT_EQ(gibibytes(""), 4);
  EXPECT_EQ(gibibytes("java -Xmx1g -jar a.jar"), 1.5);
  run.nodes.at(0).values[Metric::limit_sized_jvms] = 0;
  EXPECT_EQ(gibibytes("./wrapper"), 1.5);
  run.nodes.at(0).values[Metric::limit_sized_jvms] = 1;
  EXPECT_EQ(gibibytes("java -Xmx1g -jar a.jar; ./wrapper"), 4);
  first.memory_gib = 3;
  run = report();
  EXPECT_TRUE(
      contains(suggest({&run}, limits, JavaHeap::by_limit).memory_reason, "kept: Java takes only a quarter"));
}

TEST_F(Suggestions, TimeLeavesRoomForASlowStartAndForFilesThatWereCached) {
  job.elapsed_seconds = 60;
  account(470, 12);
  EXPECT_EQ(suggestion().need.walltime_seconds, 900);
  job.steps[0].read_bytes = 100 * gib;
  EXPECT_EQ(suggestion().need.walltime_seconds, 3000);
}

TEST_F(Suggestions, CoresAndMemoryOfWholeNodesStayUnlessTheJobAskedForEveryCore) {
  keep_one_node();
  job.requested.walltime_seconds = 5400;
  first = {1, 1};
  partition_limits = {.node_cores = 4};
  EXPECT_TRUE(lines().starts_with("#SBATCH --cpus-per-task=1\n#SBATCH --mem=1536M")) << lines();
  partition_limits->gives_whole_nodes = true;
  EXPECT_EQ(lines(), "");
}

TEST_F(Suggestions, AccountingTakesTheLargestTaskForEveryTask) {
  account(28000, 4);
  job.steps[0].tasks = 4;
  job.steps[0].largest_task_bytes = 1.5 * gib;
  EXPECT_EQ(lines(), "#SBATCH --mem=5G");
}

TEST_F(Suggestions, MemoryForEachCoreMustHoldTheLargestStep) {
  account(28000, 1);
  job.memory_is_per_core = true;
  job.steps[0].cores = 2;
  EXPECT_EQ(lines(), "#SBATCH --mem-per-cpu=1536M");
  const auto directives = [&] { return edit_script(job, suggestion().need).directives; };
  EXPECT_TRUE(contains(directives().remarks.at(0), "a step gets only the amount of its own cores"));
  job.steps[0].memory_peak_bytes = 4 * gib;
  EXPECT_EQ(lines(), "");
  EXPECT_TRUE(contains(directives().why_memory_stays, "a step gets only the amount of its own cores"));
}

TEST_F(Suggestions, AStepKilledAtItsOwnLimitRaisesTheRequestOnlyToMakeRoomForIt) {
  account(28000, 2);
  job.steps[0].state = "OUT_OF_MEMORY";
  job.exceeded_amount = gib;
  EXPECT_EQ(lines(), "");
  EXPECT_FALSE(suggestion().need.virtual_memory_bytes);
  EXPECT_TRUE(contains(suggestion().memory_reason, "kept: it was a step's own limit of 1 GiB"));
  EXPECT_TRUE(contains(report().findings.at(0).message, "in step 0, at the step's own limit of 1 GiB"));
  const auto edit = edit_script(job, suggestion().need, "#!/bin/sh\nsrun --mem=1G ./solve\n");
  EXPECT_TRUE(contains(edit.directives.remarks.at(0), "An srun in the script names its own amount"));
  job.exceeded_amount = 6 * gib;
  EXPECT_EQ(lines(), "#SBATCH --mem=20G");
  EXPECT_TRUE(report().findings.at(0).message.ends_with("twice the --mem, and the job more too."));
}

TEST_F(Suggestions, ALateFirstSampleDoesNotMakeABoundProvisional) {
  first.memory_gib = second.memory_gib = 1;
  Report run = report();
  run.used.sampled_coverage = 0.9;
  EXPECT_EQ(suggest({&run}, limits).memory_basis, MemoryBasis::bounded);
  EXPECT_EQ(suggest({&run}, limits).provisional, "");
  run.used.totals[Metric::memory_peak].upper = {};
  EXPECT_EQ(suggest({&run}, limits).provisional, "only a part of the job was measured");
}

TEST_F(Suggestions, WithoutACgroupWhatCameBeforeTheFirstSampleRestsOnAccounting) {
  first.memory_gib = second.memory_gib = 0.1;
  job.elapsed_seconds = 60;
  Report run = report();
  run.used.totals[Metric::memory_peak].upper = {};
  run.used.totals[Metric::memory_peak].measured_by = MeasuredBy::processes;
  EXPECT_EQ(suggest({&run}, limits).memory_basis, MemoryBasis::estimated);
  run.used.sampled_coverage = 0.5;
  EXPECT_TRUE(contains(suggest({&run}, limits).memory_reason, "kept: only a part of the run was sampled"));
}

TEST_F(Suggestions, WorkInTheSecondsAfterTheLastSampleIsNeitherIdleNorSmall) {
  keep_one_node();
  limits.min_runtime_seconds = 1;
  Timeline timeline;
  timeline.begin("n1", {"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup});
  for (const double time : {0, 2, 4, 6}) timeline.add("n1", sample_of({.memory_gib = 0.001}, time, 0));
  job.elapsed_seconds = job.end_time.emplace(9);
  const auto after = [&](double cpu_seconds) {
    job.cpu_seconds = cpu_seconds;
    Report run = report_of(job, {.live = {{job.key(), timeline}}}, 60);
    add_findings(run, limits);
    return run;
  };
  const Report idle = after(0.01);
  ASSERT_TRUE(has_finding(idle, Rule::idle_tail));
  EXPECT_TRUE(contains(std::ranges::find(idle.findings, Rule::idle_tail, &Finding::rule)->message,
                       "that were sampled"));
  const Report busy = after(2.4);
  EXPECT_FALSE(has_finding(busy, Rule::idle_tail) || has_finding(busy, Rule::memory_overrequested));
  EXPECT_EQ(suggest({&busy}, limits).memory_basis, MemoryBasis::kept);
}

TEST_F(Suggestions, ARunThatFailedOrWasBarelySeenLowersLittleOrNothing) {
  account(28000, 0.001);
  EXPECT_EQ(lines(), "#SBATCH --mem=1280M");
  job.state = "FAILED";
  EXPECT_EQ(lines(), "");
}

TEST_F(Suggestions, MemoryFitsEveryAttempt) {
  first.memory_gib = second.memory_gib = 4;
  const Report earlier = report();
  first.memory_gib = second.memory_gib = 1;
  Report run = report();
  run.earlier_attempts = {earlier};
  EXPECT_EQ(suggest({&run}, limits).need.node_memory_bytes, 6 * gib);
}

TEST_F(Suggestions, MemoryStaysWhereMuchOfTheRunCameAfterTheLastSample) {
  Timeline timeline;
  for (const double time : {0, 30}) {
    for (const auto& node : job.nodes) {
      if (time == 0) timeline.begin(node.name, {"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup});
      timeline.add(node.name, sample_of({.memory_gib = 0.1}, time, 0));
    }
  }
  job.elapsed_seconds = job.end_time.emplace(54);
  const Report run = report_of(job, {.live = {{job.key(), timeline}}, .interval_seconds = 30}, 60);
  const Suggestion suggestion = suggest({&run}, limits);
  EXPECT_FALSE(suggestion.need.node_memory_bytes);
  EXPECT_TRUE(contains(suggestion.memory_reason, "the last 00:00:24 of the run were not sampled"));
}

TEST_F(Suggestions, WhatIsCalledTooMuchNeverGrows) {
  first.memory_gib = second.memory_gib = 6.9;
  EXPECT_EQ(lines(), "");
}

TEST_F(Suggestions, CacheIsNoReasonForMore) {
  account(28000, 20);
  EXPECT_EQ(lines(), "");
  job.accounting_counts_cache = false;
  EXPECT_EQ(lines(), "#SBATCH --mem=16G");
}

TEST_F(Suggestions, AKilledRunDoublesWithinThePartitionsLimits) {
  first.memory_gib = second.memory_gib = 1;
  job.state = "OUT_OF_MEMORY";
  EXPECT_EQ(lines(), "#SBATCH --mem=20G");
  partition_limits = {.most_node_memory_bytes = 15000 * mib, .most_walltime_seconds = 7200};
  EXPECT_EQ(lines(), "#SBATCH --mem=15000M");
  job.state = "TIMEOUT";
  EXPECT_EQ(lines(), "#SBATCH --mem=1536M\n#SBATCH --time=02:00:00");
  partition_limits->most_walltime_seconds = 600;  // as under a QOS that lifts the partition's limit
  EXPECT_EQ(lines(), "#SBATCH --mem=1536M");
}

TEST_F(Suggestions, CoresFollowTheBusiestStretch) {
  first.memory_gib = second.memory_gib = 6.5;
  change = [](double time, Use& use) { use.cores = time < 3000 ? 0.5 : 2; };
  EXPECT_EQ(lines(), "#SBATCH --cpus-per-task=2\n#SBATCH --mem=10G\n#SBATCH --time=01:45:00");
  change = [](double time, Use& use) { use.cores = time < 3000 ? 0.5 : 4; };
  EXPECT_EQ(lines(), "");
}

TEST_F(Suggestions, RanksAreNeverChangedSilently) {
  first = second = {1, 6.5};
  job.tasks = 8;
  const auto edit = edit_script(job, suggestion().need);
  EXPECT_TRUE(edit.directives.lines.empty());
  EXPECT_TRUE(contains(edit.directives.remarks.at(0), "fewer than 8 tasks"));
}

TEST_F(Suggestions, ARunningJobKeepsItsTimeAndIsProvisional) {
  job.state = "RUNNING";
  job.requested.walltime_seconds = 86400;
  EXPECT_FALSE(suggestion().need.walltime_seconds);
  EXPECT_EQ(suggestion().provisional, "the job is still running");
}

}  // namespace
}  // namespace jobperf
