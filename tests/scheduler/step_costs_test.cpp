#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>

#include "model/units.hpp"
#include "os/file.hpp"
#include "scheduler/script_ending.hpp"
#include "scheduler/slurm/full_nodes.hpp"
#include "scheduler/slurm/sampler_step.hpp"
#include "scheduler/slurm/step_budget.hpp"

namespace jobperf::slurm {
namespace {

Job job_with_gpus(const std::vector<int>& counts) {
  Job job{.id = "7", .raw_id = "7"};
  for (const int gpus : counts)
    job.nodes.push_back({"n" + std::to_string(job.nodes.size() + 1), 1, 200 * mib, gpus});
  return job;
}

bool step_has(const Job& job, const Config& config, const std::string& option) {
  return std::ranges::count(
             sampler_step(job, job.node_names(), "/bin/jobperf", {}, step_rules(config, "", "26.05.3")),
             option) > 0;
}

TEST(SamplerStep, DeclinesANetworkSlotWhereSlurmKnowsHow) {
  const Job job = job_with_gpus({0, 0});
  EXPECT_TRUE(step_has(job, {{"SwitchType", "switch/hpe_slingshot"}, {"SLURM_VERSION", "23.02.1"}},
                       "--network=no_vni"));
  EXPECT_FALSE(step_has(job, {{"SwitchType", "switch/hpe_slingshot"}, {"SLURM_VERSION", "22.05.8"}},
                        "--network=no_vni"));
  EXPECT_FALSE(step_has(job, {{"SLURM_VERSION", "24.11.0"}}, "--network=no_vni"));
}

TEST(SamplerStep, HoldsGpusOnlyWhereThatLeavesTheirClocksAlone) {
  EXPECT_TRUE(step_has(job_with_gpus({2, 1}), {}, "--gpus-per-node=1"));
  EXPECT_TRUE(step_has(job_with_gpus({2, 2}), {{"GpuFreqDef", "medium"}}, "--gres=none"));
  const Config by_default{{"GpuFreqDef", "high,memory=high"}};
  EXPECT_FALSE(step_rules(by_default, "name=gpu file=/dev/nvidia0\n", "").sets_gpu_clocks);
  EXPECT_TRUE(step_rules(by_default, "autodetect=nvml\n", "").sets_gpu_clocks);
  EXPECT_TRUE(step_rules(by_default, std::nullopt, "").sets_gpu_clocks);
}

TEST(SamplerStep, LeavesTheNodesIdleInSlurmsEyesWhereThatMatters) {
  Job job = job_with_gpus({2, 1});
  EXPECT_FALSE(step_has(job, {{"SLURM_VERSION", "23.11.4"}}, "--external-launcher"));
  EXPECT_TRUE(step_has(job, {{"SLURM_VERSION", "24.05.0"}}, "--external-launcher"));
  EXPECT_FALSE(step_rules({{"SLURM_VERSION", "24.05.0"}}, "", "23.02.1").has_launcher_steps);
  const Config slingshot{{"SwitchType", "switch/hpe_slingshot"}, {"SLURM_VERSION", "24.11.0"}};
  EXPECT_TRUE(step_has(job, slingshot, "--external-launcher"));
  job.tasks = 8;
  EXPECT_FALSE(step_has(job, slingshot, "--external-launcher"));
}

TEST(SamplerStep, EntersNoContainer) {
  auto kept =
      clean_environment({"PYXIS_CONTAINER_IMAGE=a", "_SLURM_SPANK_OPTION_pyxis_container_image=a",
                         "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_name=a", "SLURM_CONTAINER=/a"});
  std::erase_if(kept, [](const std::string& entry) { return !entry.ends_with('a'); });
  EXPECT_EQ(kept, Arguments());
}

TEST(SamplerStep, IsNeededWhereSallocRunsInsideAnotherJob) {
  const std::string jobs = os::read_file(TEST_DATA "/slurm-25.11/live-scontrol.txt").value();
  const auto is_elsewhere = [&](const std::string& folder) {
    return is_in_another_job("0::/system.slice/slurmstepd.scope/" + folder + "/step_batch/user/task_0\n", "2",
                             sluid_of(jobs, "2"));
  };
  EXPECT_FALSE(is_elsewhere("job_2"));
  EXPECT_TRUE(is_elsewhere("job_21"));
  EXPECT_FALSE(is_elsewhere("s91SMANVMPWY00"));
  EXPECT_TRUE(is_elsewhere("s91SMANVMPW300"));
  EXPECT_FALSE(is_in_another_job("0::/system.slice/slurmd.service\n", "2", "s91SMANVMPWY00"));
}

TEST(StepBudget, CountsTheLastAttemptsStepsAndOurs) {
  std::string table =
      "JobID|JobIDRaw|JobName|\n5_1|6|a|\n5_1.90|6.90|jobperf-sampler|\n5_1|6|a|\n5_1.batch|6.batch|batch|\n"
      "5_1.0|6.0|jobperf-sampler|\n5_1.11|6.11|solve|\n5_1.12|6.12|jobperf-attach|\n5_2|7|a|\n";
  std::ranges::replace(table, '|', '\x1f');
  const auto counts = count_steps(table);
  ASSERT_EQ(counts.size(), 1);
  EXPECT_EQ(counts.at("6").all, 13);
  EXPECT_EQ(counts.at("6").ours, 2);
}

TEST(StepBudget, TakesATenthAndNothingOfTheSecondHalf) {
  const StepRules rules = step_rules({{"MaxStepCount", "100"}}, "", "");
  EXPECT_EQ(why_no_sampler_step({49, 9}, rules), "");
  EXPECT_EQ(sampler_steps_left({47, 2}, rules), 3);
  EXPECT_NE(why_no_sampler_step({10, 10}, rules), "");
  EXPECT_EQ(why_no_session_step({10, 10}, rules), "");
  EXPECT_NE(why_no_sampler_step({50, 0}, rules), "");
  EXPECT_NE(why_no_session_step({50, 0}, rules), "");
}

TEST(StepBudget, TakesAThirdOfTheUsersRequests) {
  const auto limit = step_rules({{"SlurmctldParameters", "rl_enable,rl_refill_rate=3"}}, "", "").rate_limit;
  RequestBudget budget;
  EXPECT_EQ(budget.steps_left(limit, 1000), 3);
  budget.spend(3);
  EXPECT_EQ(budget.steps_left(limit, 1001), 0);
  EXPECT_EQ(budget.steps_left(limit, 1003), 1);
  EXPECT_EQ(budget.steps_left(limit, 2000), 3);
  EXPECT_GT(RequestBudget().steps_left(step_rules({}, "", "").rate_limit, 0), 1e6);
}

TEST(FullNodes, AreThoseWhoseStepsTogetherReachTheLimit) {
  const auto full = [](const std::string& rows, bool counts_cache = false) {
    return full_nodes(job_with_gpus({0, 0}), "JobID|Nodelist|MaxRSS|MaxRSSNode|TRESUsageInTot|\n" + rows,
                      counts_cache);
  };
  using Names = std::set<std::string>;
  EXPECT_EQ(full("7.batch|n1|98M|n1|mem=98M|\n7.0|n[1-2]|100M|n1|mem=200M|\n"), Names{"n1"});
  EXPECT_EQ(full("7.0|n[1-2]|197M|n2|mem=210M|\n"), Names{"n2"});
  EXPECT_EQ(full("7.batch|n1|199M|n1|mem=50M|\n"), Names()) << "it was full earlier";
  EXPECT_EQ(full("7.batch|n1|600M|n1|mem=600M|\n"), Names()) << "forked processes share their pages";
  EXPECT_EQ(full("7.batch|n1|199M|n1|mem=199M,fs/disk=1M|\n", true), Names{"n1"});
  EXPECT_EQ(full("7.batch|n1|199M|n1|mem=199M,fs/disk=150M|\n", true), Names()) << "that may be page cache";
}

class ScriptEndingTest : public testing::Test {
 protected:
  std::string state_after(const ScriptEnding& ending, const std::string& said = "RUNNING") {
    JobSet latest = running;
    latest.jobs.front().state = said;
    return with_script_ending(running, said.empty() ? nullptr : &latest, ending).jobs.front().state;
  }

  JobSet running{.jobs = {{.engine = "slurm",
                           .state = "RUNNING",
                           .start_time = 1000,
                           .elapsed_seconds = 0,
                           .observed_time = 1000.5,
                           .requested = {.walltime_seconds = 600}}}};
};

TEST_F(ScriptEndingTest, FollowsTheScriptWhileSlurmSaysThatItRuns) {
  EXPECT_EQ(state_after({1100, 0}), "COMPLETED");
  EXPECT_EQ(state_after({1100, SIGTERM, true}), "FAILED") << "as after --signal=B:TERM";
  EXPECT_EQ(state_after({1100, 0, false, true}), "OUT_OF_MEMORY");
}

TEST_F(ScriptEndingTest, TakesTheSchedulersWordOrElseTheClocks) {
  EXPECT_EQ(state_after({1100, SIGTERM, true}, "PREEMPTED"), "PREEMPTED");
  EXPECT_EQ(state_after({1100, 0, true}, "COMPLETING"), "CANCELLED");
  EXPECT_EQ(state_after({1610, SIGTERM, true}, ""), "TIMEOUT");
  running.jobs.front().engine = "pbs";
  EXPECT_EQ(state_after({1610, SIGTERM, true}), "TIMEOUT");
  EXPECT_EQ(state_after({1100, 0, false, true}), "COMPLETED");
}

TEST_F(ScriptEndingTest, LeavesOutASuspensionAndNoticesARequeue) {
  JobSet latest = running;
  latest.jobs.front().observed_time = 1500;
  latest.jobs.front().elapsed_seconds = 200;
  EXPECT_EQ(*with_script_ending(running, &latest, {1500, 0}).jobs.front().elapsed_seconds, 200);
  latest.jobs.front().attempt = 2;
  EXPECT_EQ(with_script_ending(running, &latest, {1500, SIGTERM, true}).jobs.front().state, "REQUEUED");
}

}  // namespace
}  // namespace jobperf::slurm
