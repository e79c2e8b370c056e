#include <gtest/gtest.h>

#include <string>
#include <tuple>

#include "model/host_list.hpp"
#include "model/units.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/client.hpp"
#include "scheduler/slurm/controller.hpp"
#include "scheduler/slurm/diagnosis.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/merge.hpp"

namespace jobperf::slurm {
namespace {

TEST(SlurmFields, ThreeShapesOfDurationInOneColumn) {
  EXPECT_EQ(parse_duration("2-03:00:00"), 183600);
  EXPECT_EQ(parse_duration("03:00:00"), 10800);
  EXPECT_EQ(parse_duration("03:00.500"), 180.5);
  for (const auto* text : {"", "INVALID", "1-", "1:2:3:4"}) EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(SlurmFields, Releases) {
  EXPECT_EQ(parse_release("slurm-wlm 22.05.8\n"), 2205);
  EXPECT_EQ(parse_release("26.05.3"), 2605);
  EXPECT_FALSE(parse_release("command not found"));
}

TEST(SlurmFields, ANodesGpus) {
  EXPECT_EQ(count_node_gpus("gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3),nic:4(IDX:0-3)"), 3);
  EXPECT_EQ(count_node_gpus("gpu:1g.10gb(CNT:2)"), 2);
  EXPECT_EQ(count_node_gpus("shard:3(0/8,3/8)"), 0);
}

TEST(SlurmFields, GpuShares) {
  const auto shares = [](const char* list, double copies) {
    Job job;
    read_gpu_shares(list, copies, job);
    return std::tuple(job.shares_gpus, job.gpu_shards.value_or(0), job.gpu_mps.value_or(0));
  };
  for (const auto* list :
       {"shard:3(0/8,3/8)", "shard:a100:1,shard:v100:2", "gres:shard:3", "gres/shard:a100:3", "gres/shard=3",
        "gres/shard:a100=3", "cpu=1,gres/shard:a100=3,gres/shard=3"})
    EXPECT_EQ(shares(list, 2), std::tuple(true, 6, 0)) << list;
  EXPECT_EQ(shares("gres:shard", 2), std::tuple(true, 2, 0));
  EXPECT_EQ(shares("cpu=1,gres/mps=50", 1), std::tuple(true, 0, 50));
  for (const auto* list : {"", "N/A", "cpu=1,gres/gpu:a100=1", "gres/shard=0", "gpu:shard:1", "gres:amps:1"})
    EXPECT_EQ(shares(list, 1), std::tuple(false, 0, 0)) << list;
}

TEST(SlurmConfig, WhetherTheKernelEnforcesTheMemoryLimit) {
  const auto is_enforced = [](const std::string& changed, double node_mib = 100) {
    const Config config = parse_config(changed +
                                       "\nTaskPlugin = task/affinity,task/cgroup\nAllowedRAMSpace = 100.0%\n"
                                       "ConstrainRAMSpace = yes\nMinRAMSpace = 30 MB\n");
    return enforces_memory_limit(config, {.nodes = 2, .memory_bytes = 2 * node_mib * mib});
  };
  EXPECT_TRUE(is_enforced(""));
  EXPECT_TRUE(is_enforced("AllowedRAMSpace = 95.0%"));
  for (const auto* changed : {"TaskPlugin = task/affinity", "ConstrainRAMSpace = no",
                              "AllowedRAMSpace = 100.5%", "MinRAMSpace = 200MB"})
    EXPECT_FALSE(is_enforced(changed)) << changed;
  EXPECT_FALSE(is_enforced("", 16));
  EXPECT_FALSE(enforces_memory_limit({}, {.nodes = 1, .memory_bytes = mib}));
}

TEST(SlurmJobId, Forms) {
  for (const auto* text : {"123", "123_4", "123+1", "123_[1-9:2%1]"})
    EXPECT_EQ(parse_job_id(text)->without_step(), text);
  EXPECT_EQ(parse_job_id("0123_04.batch")->without_step(), "123_4");
  for (const auto* text : {"", "0", "x", "1_", "1_x", "1_[2", "1.", "1,2", "-1", "4294967296"})
    EXPECT_FALSE(parse_job_id(text)) << text;
}

TEST(SlurmJobId, Indices) {
  EXPECT_TRUE(expand_indices("0-4000001").empty());
  EXPECT_TRUE(expand_indices("0-9,0-4000000").empty());
  const auto indices = expand_indices("[1-7:2,8-9,20%4]");
  EXPECT_EQ(compress_numbers({indices.begin(), indices.end()}), "1,3,5,7-9,20");
  for (const auto* text : {"1-", "1-3:0", "0-99999999999", "1,2,..."})
    EXPECT_LE(expand_indices(text).size(), 1) << text;
}

TEST(SlurmEnvironment, KeepsOnlyWhatFindsTheCluster) {
  EXPECT_EQ(clean_environment({"HOME=/h", "SLURM_CONF=/c", "SLURM_JOB_ID=1", "SRUN_X=1", "SQUEUE_USERS=b",
                               "SLURM_TIME_FORMAT=relative"}),
            Arguments({"HOME=/h", "SLURM_CONF=/c", "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"}));
}

TEST(Sacct, OneBadRecordDoesNotEndTheListing) {
  const auto jobs = parse_sacct(
      "a banner\nJobID|State|JobName|\n1|FAILED|a|b|\n2|FAILED|x|\nrest|\n3|FAILED|c|\n4|FAI", '|');
  ASSERT_GE(jobs.size(), 2);
  EXPECT_EQ(jobs.front().name, "a|b");
  EXPECT_EQ(jobs.back().id, "3");
}

JobSet merged(const char* id, const char* table, std::vector<Job> live = {}) {
  return merge(*parse_job_id(id), {.live = std::move(live), .accounted = parse_sacct(table, '|')});
}

TEST(SlurmAccounting, AKilledStepsLimitIsItsOwnUnlessItFollowsTheRequest) {
  const auto own_mib = [](const std::vector<std::string>& steps) {
    std::string table =
        "JobID|State|NodeList|AllocCPUS|AllocTRES|\n1|FAILED|n[1-2]|8|cpu=8,mem=8G,node=2,gres/gpu=4|\n";
    for (const auto& step : steps) table += "1.0|OUT_OF_MEMORY|" + step + "|\n";
    return parse_sacct(table, '|').at(0).exceeded_amount.value_or(0) / mib;
  };
  EXPECT_EQ(own_mib({"n1|1|mem=200M"}), 200);
  EXPECT_EQ(own_mib({"n[1-2]|8|mem=4G"}), 2048);
  for (const auto* step :
       {"n1|1|mem=4G", "n1|1|mem=1G", "n1|2|mem=1G", "n1|1|mem=2G,gres/gpu=1", "n1|1|cpu=1"}) {
    EXPECT_EQ(own_mib({step}), 0) << step;
    EXPECT_EQ(own_mib({step, "n1|1|mem=200M"}), 0) << step;
    EXPECT_EQ(own_mib({"n1|1|mem=200M", step}), 0) << step;
  }
}

TEST(SlurmMerge, AResizedJobIsOneAttempt) {
  const auto set = merged("7",
                          "JobID|State|Submit|Start|End|Elapsed\n7|RESIZING|90|100|160|01:00\n7.batch|"
                          "COMPLETED|100|100|190|01:30\n7|COMPLETED|160|160|190|00:30\n");
  const Job& job = set.jobs.at(0);
  EXPECT_EQ(*job.elapsed_seconds, 90);
  EXPECT_EQ(job.start_time, 100);
  EXPECT_EQ(job.steps.size(), 1);
  EXPECT_EQ(job.attempt, 1);
}

TEST(SlurmMerge, AStaleRangeCountsOnlyTasksWithoutARecord) {
  const auto set = merged("7", "JobID|JobIDRaw|State\n7_[1-4]|7|CANCELLED\n7_2|8|COMPLETED\n");
  ASSERT_EQ(set.jobs.size(), 2);
  EXPECT_EQ(set.jobs.back().id, "7_[1,3-4]");
  EXPECT_EQ(set.jobs.back().task_count, 3);
}

TEST(SlurmMerge, AnOldArrayWithTheSameIdIsAStranger) {
  const auto set = merged("7", "JobID|JobIDRaw|State|Submit\n7_1|8|FAILED|100\n7|7|COMPLETED|9000000\n");
  EXPECT_EQ(set.kind, JobKind::single);
  EXPECT_EQ(set.jobs.size(), 1);
}

TEST(SlurmMerge, AnEndedJobWaitsForItsAccounting) {
  const Job live{.id = "7", .raw_id = "7", .state = "COMPLETED", .submit_time = 90, .start_time = 100};
  const auto set = merged("7", "JobID|State|Submit|Start\n7|RUNNING|90|100\n", {live});
  EXPECT_EQ(set.jobs.at(0).state, "COMPLETED");
  EXPECT_TRUE(set.jobs.at(0).accounting_lags);
}

TEST(SlurmMerge, AFinalStateWithoutItsTimesIsNotAccountingsLastWord) {
  const Job live{
      .id = "7", .raw_id = "7", .state = "COMPLETED", .submit_time = 90, .start_time = 100, .end_time = 102};
  for (const std::string times : {"100|Unknown", "None|102"}) {
    const std::string table = "JobID|State|Submit|Start|End\n7|COMPLETED|90|" + times + "\n";
    const Job job = merged("7", table.c_str(), {live}).jobs.at(0);
    EXPECT_EQ(std::tuple(job.start_time, job.end_time, job.accounting_lags), std::tuple(100, 102, true))
        << times;
  }
}

TEST(Scontrol, ACompletingJobKeepsTheNodesThatHaveFinished) {
  const auto jobs = parse_scontrol_jobs(
      "JobId=7 JobName=x\n   UserId=alice(1) JobState=COMPLETING StartTime=1700000000\n   NodeList=n2\n"
      "   TRES=cpu=2,node=2\n     Nodes=n[1-2] CPU_IDs=0 Mem=100 GRES=\n");
  EXPECT_EQ(jobs.at(0).node_names(), std::vector<std::string>({"n1", "n2"}));
}

}  // namespace
}  // namespace jobperf::slurm
