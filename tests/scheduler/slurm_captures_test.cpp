// Output of a real Slurm 22.05. tests/data/README.md says what the jobs did.
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "model/units.hpp"
#include "os/file.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/controller.hpp"
#include "scheduler/slurm/merge.hpp"
#include "scheduler/slurm/resizes.hpp"

namespace jobperf::slurm {
namespace {

std::string captured(const std::string& name) {
  return name.empty() ? "" : os::read_file(TEST_DATA "/slurm-22.05/" + name + ".txt").value();
}

Job captured_job(const char* id, const std::string& sacct, const std::string& scontrol = "") {
  Records records{.live = parse_scontrol_jobs(captured(scontrol)),
                  .accounted = parse_sacct(captured(sacct), '|')};
  return merge(parse_job_id(id).value(), std::move(records)).jobs.at(0);
}

std::vector<std::string> step_ids_of(const Job& job) {
  std::vector<std::string> ids;
  ids.reserve(job.steps.size());
  for (const auto& step : job.steps) ids.push_back(step.id);
  return ids;
}

std::vector<double> amounts_of(const Resources& held) {
  return {*held.nodes, *held.cores, *held.memory_bytes / mib, *held.gpus};
}

void expect_shrunk_job(const Job& job, double elapsed_seconds) {
  EXPECT_EQ(job.key(), "lab/11/1798368235/1");
  EXPECT_EQ(job.start_time, 1798368236);
  EXPECT_EQ(*job.elapsed_seconds, elapsed_seconds);
  EXPECT_DOUBLE_EQ(*job.cpu_seconds, 3.001);
  EXPECT_EQ(step_ids_of(job), std::vector<std::string>({"batch", "0", "1"}));
  EXPECT_EQ(amounts_of(job.requested), std::vector<double>({1, 1, 1024, 1}));
  EXPECT_EQ(*job.cores_asked, 1);
  EXPECT_EQ(job.node_names(), std::vector<std::string>({"n1"}));
  EXPECT_EQ(job.notes, std::vector({std::string(resized_note)}));
  ASSERT_EQ(job.earlier_sizes.size(), 1);
  EXPECT_EQ(job.earlier_sizes[0].until_time, 1798368236 + 17);
  EXPECT_EQ(amounts_of(job.earlier_sizes[0].held), std::vector<double>({2, 2, 2048, 2}));
  EXPECT_EQ(job.earlier_sizes[0].nodes.at(1).name, "n2");
}

TEST(SlurmResize, IsTheSameJobWhileItRunsAndOnceTheControllerHasForgottenIt) {
  expect_shrunk_job(captured_job("11", "resized-live-sacct", "resized-live-scontrol"), 25);
  expect_shrunk_job(captured_job("11", "resized-sacct", "resized-scontrol"), 38);
  expect_shrunk_job(captured_job("11", "resized-sacct"), 38);
}

TEST(SlurmResize, TheScriptRunsOnAndItsUsageIsLost) {
  const Step running = captured_job("11", "resized-live-sacct", "resized-live-scontrol").steps.at(0);
  EXPECT_EQ(running.state, "RUNNING");
  EXPECT_FALSE(running.end_time);
  const Step ended = captured_job("11", "resized-sacct").steps.at(0);
  EXPECT_EQ(ended.end_time, 1798368236 + 38);
  EXPECT_EQ(ended.cpu_seconds, Figure(Absent{std::string(lost_in_resize)}));
}

TEST(SlurmResize, WithoutAccountingOnlyItsTimeIsKnown) {
  const Job job = captured_job("11", "", "resized-live-scontrol");
  ASSERT_EQ(job.earlier_sizes.size(), 1);
  EXPECT_EQ(job.earlier_sizes[0].until_time, 1798368236 + 17);
  EXPECT_FALSE(job.earlier_sizes[0].held.gpus);
}

TEST(SlurmResize, SeveralTimesAmongOtherJobs) {
  const auto jobs = join_resizes(parse_sacct(captured("resized-often-sacct"), '|'));
  ASSERT_EQ(jobs.size(), 2);
  const Job& job = jobs.back();
  std::vector<std::pair<double, double>> sizes;
  sizes.reserve(job.earlier_sizes.size());
  for (const auto& size : job.earlier_sizes)
    sizes.emplace_back(size.until_time - job.start_time.value(), *size.held.gpus);
  EXPECT_EQ(sizes, (std::vector<std::pair<double, double>>{{5, 3}, {9, 2}, {11, 1}}));
  EXPECT_EQ(*job.elapsed_seconds, 14);
  EXPECT_EQ(job.steps.at(0).end_time, job.end_time);
}

TEST(SlurmResize, InAnEarlierAttemptOfAnArrayTask) {
  const Job job = captured_job("12_1", "resized-sacct");
  ASSERT_EQ(job.earlier_attempts.size(), 1);
  const Job& first = job.earlier_attempts[0];
  EXPECT_EQ(first.key(), "lab/13/1798368235/1");
  EXPECT_EQ(*first.elapsed_seconds, 10);
  EXPECT_EQ(first.earlier_sizes.size(), 1);
  EXPECT_EQ(step_ids_of(first), std::vector<std::string>({"batch", "0", "1"}));
  for (const auto& step : first.steps) EXPECT_EQ(step.start_time, first.start_time);
}

TEST(SlurmResize, ALaterAttemptThatOverwroteTheRecordIsToldApart) {
  for (const char* scontrol : {"", "resized-scontrol"}) {
    const Job job = captured_job("14", "resized-sacct", scontrol);
    EXPECT_EQ(job.key(), "lab/14/1798368412/2");
    EXPECT_EQ(job.start_time, 1798368433);
    EXPECT_EQ(*job.elapsed_seconds, 11);
    EXPECT_NEAR(*job.cpu_seconds, 0.642, 0.001);
    EXPECT_EQ(*job.requested.nodes, 2);
    EXPECT_EQ(job.node_names(), std::vector<std::string>({"n1", "n2"}));
    EXPECT_TRUE(job.earlier_sizes.empty());
    EXPECT_EQ(job.earlier_attempts.at(0).state, "REQUEUED");
  }
}

TEST(SlurmShards, FromAccountingForEndedAndPendingJobs) {
  for (const auto& [id, shards] : {std::pair{"6", 4}, {"8", 4}, {"9", 1}}) {
    const Job job = captured_job(id, "shards-sacct");
    EXPECT_TRUE(job.shares_gpus) << id;
    EXPECT_EQ(*job.gpu_shards, shards) << id;
    EXPECT_FALSE(job.gpu_mps) << id;
  }
}

TEST(SlurmShards, FromTheControllerWhereAccountingLeavesThemOut) {
  for (const auto& [id, shards] : {std::pair{"2", 4}, {"4", 4}, {"5", 1}}) {
    const Job job = captured_job(id, "resized-often-sacct", "shards-scontrol");
    EXPECT_TRUE(job.shares_gpus) << id;
    EXPECT_EQ(*job.gpu_shards, shards) << id;
  }
  EXPECT_FALSE(captured_job("2", "resized-often-sacct").shares_gpus);
}

TEST(SlurmShards, ASilentControllerChangesNothing) {
  for (const char* state : {"RUNNING", "COMPLETED"}) {
    const Job live{.id = "6", .raw_id = "6", .user = "alice", .state = state};
    const auto set = merge(parse_job_id("6").value(),
                           {.live = {live}, .accounted = parse_sacct(captured("shards-sacct"), '|')});
    EXPECT_TRUE(set.jobs.at(0).shares_gpus);
    EXPECT_EQ(*set.jobs.at(0).gpu_shards, 4);
  }
}

TEST(SlurmSteps, OneThatEndsBetweenPollsHasOnlyItsCpuTime) {
  const Step step = captured_job("7", "between-polls-sacct").steps.at(0);
  EXPECT_DOUBLE_EQ(*step.cpu_seconds, 1.415);
  EXPECT_FALSE(step.memory_peak_bytes);
  EXPECT_FALSE(step.read_bytes);
  EXPECT_FALSE(step.written_bytes);
}

TEST(SlurmSteps, ACrashLeavesOnlyTheSurvivingNodesUsage) {
  const Job job = captured_job("5", "node-fail-sacct");
  EXPECT_EQ(job.state, "NODE_FAIL");
  EXPECT_GE(job.steps.at(2).end_time, job.end_time);
  EXPECT_DOUBLE_EQ(*job.steps.at(2).cpu_seconds, 1.024);
  const Step script = captured_job("10", "node-fail-sacct").steps.at(0);
  EXPECT_FALSE(script.cpu_seconds);
  EXPECT_FALSE(script.memory_peak_bytes);
}

}  // namespace
}  // namespace jobperf::slurm
