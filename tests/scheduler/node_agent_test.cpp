#include "scheduler/node_agent.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace jobperf {
namespace {

Variables variables_of(std::string entries) {
  std::ranges::replace(entries, ';', '\0');
  return Variables(std::move(entries));
}

TEST(SlurmAgent, ReadsAStepDaemonsTitle) {
  const auto step = [](const char* title) { return slurm_agent().step_of(title, Variables("")); };
  EXPECT_EQ(step("slurmstepd: [123.4+1]")->job_id, "123");
  EXPECT_FALSE(step("slurmstepd: [123.4]")->spans_job);
  EXPECT_TRUE(step("slurmstepd: [123.batch stepmgr]")->spans_job);
  EXPECT_TRUE(step("slurmstepd: [123.extern]")->is_placeholder);
  EXPECT_FALSE(step("/usr/sbin/slurmstepd infinity"));
}

TEST(SlurmAgent, TakesThisNodesCoresAndGpus) {
  const std::string on_n3 =
      "SLURM_JOB_NODELIST=n[1-4];SLURMD_NODENAME=n3;SLURM_JOB_CPUS_PER_NODE=4(x2),8,2;SLURM_JOB_GPUS=2,3;"
      "CUDA_VISIBLE_DEVICES=0,1;";
  const LocalJob script = slurm_agent().job_of_process(variables_of(on_n3));
  EXPECT_EQ(std::tuple(*script.cores, script.gpu_list, script.gpu_count), std::tuple(8, "2,3", 2));
  EXPECT_EQ(slurm_agent().job_of_process(variables_of(on_n3 + "SLURM_STEP_ID=0;SLURM_STEP_GPUS=1")).gpu_list,
            "1");
}

TEST(NodeAgents, DropWhatAUserMadeUp) {
  const LocalJob job =
      slurm_agent().job_of_process(variables_of("SLURM_JOB_ACCOUNT=a'\n;SLURM_JOB_GPUS=../x"));
  EXPECT_EQ(std::tuple(job.account, job.gpu_count), std::tuple("", 0));
  EXPECT_FALSE(pbs_agent().step_of("", variables_of("PBS_JOBID=1.a/../b")));
  EXPECT_EQ(pbs_agent().step_of("", variables_of("PBS_JOBID=12[3].server"))->job_id, "12[3].server");
}

}  // namespace
}  // namespace jobperf
