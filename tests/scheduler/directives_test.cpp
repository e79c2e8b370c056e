#include <gtest/gtest.h>

#include "model/error.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/dialect.hpp"

namespace jobperf {
namespace {

// Of 8 cores, 16 GiB, 4 GPUs and a day, it needs 2 cores, 2 GiB and half an hour.
class Scripts : public testing::Test {
 protected:
  std::string edited(const std::string& script) const {
    std::string once = text_after(edit_script(job, need, script).diff);
    EXPECT_EQ(text_after(edit_script(job, need, once).diff), once);
    return once;
  }

  Job job{.engine = "slurm", .requested = {1, 8, 16 * gib, 4, 86400}};
  Need need{.node_memory_bytes = 2 * gib, .memory_factor = 0.125, .cores = 2, .walltime_seconds = 1800};
};

TEST_F(Scripts, SlurmOptionsKeepTheirForm) {
  const std::map<std::string, std::string> changes{
      {"#SBATCH -c 8 --mem=16G -t 1-0\n", "#SBATCH -c 2 --mem=2G -t 00:30:00\n"},
      {"#SBATCH -c8\t--mem 16G   -Ht1440  # -t 5 was too short\n",
       "#SBATCH -c2\t--mem 2G   -Ht00:30:00  # -t 5 was too short\n"},
      {"#SBATCH --cpus-per-t=8 --mem-per-cpu=\"2G\" --time '24:00:00'#a day",
       "#SBATCH --cpus-per-t=2 --mem-per-cpu=\"1G\" --time '00:30:00'#a day"},
      {"#SBATCH -J \"a -t 5 # b\" -t 9 -c 8 --mem-per-gpu=4G\r\n#SBATCH -t 24:00:00\r\n",
       "#SBATCH -J \"a -t 5 # b\" -t 9 -c 2 --mem-per-gpu=512M\r\n#SBATCH -t 00:30:00\r\n"},
      {"#SBATCH -n 2 -c 4 --mem=2048 -t 30\n", "#SBATCH -n 2 -c 1 --mem=2048 -t 30\n"},
      {"#SBATCH --ntasks-per-node=8 --mem=16g --time=1-0\n",
       "#SBATCH --ntasks-per-node=8 --mem=2G --time=00:30:00\n"}};
  for (const auto& [before, after] : changes) EXPECT_EQ(edited(before), after);
}

TEST_F(Scripts, WhatSlurmIgnoresIsLeftAlone) {
  const std::string ignored =
      "##SBATCH --mem=1T\r\n# #SBATCH -t 1\r\n #SBATCH -t 2\r\n\r\nmodule load x\r\n#SBATCH --mem=16G\r\n";
  const std::string start = "\xef\xbb\xbf#!/bin/bash\r\n";
  EXPECT_EQ(edited(start + ignored),
            start + "#SBATCH --cpus-per-task=2\r\n#SBATCH --mem=2G\r\n#SBATCH --time=00:30:00\r\n" + ignored);
  EXPECT_TRUE(contains(join(edit_script(job, need, start + ignored).directives.remarks, " "), "on line 4"));
}

TEST_F(Scripts, MemoryForEachCoreDoesNotShrinkWithTheCores) {
  need = {.cores = 2};
  EXPECT_EQ(edited("#SBATCH -c 8 --mem-per-cpu=2G"), "#SBATCH -c 2 --mem-per-cpu=8G");
  EXPECT_EQ(edited("#!/bin/sh\n#SBATCH -c 8"), "#!/bin/sh\n#SBATCH -c 2\n#SBATCH --mem=16G\n");
}

TEST_F(Scripts, WhatTheRestOfTheScriptCountsOnStays) {
  const std::string steps = "srun -n1 \\\n  -c 8 --mem=16G ./solve\n";
  EXPECT_EQ(edited("#SBATCH -c 8 --mem=16G -t 1-0 --signal=B:USR1@600\n" + steps),
            "#SBATCH -c 8 --mem=16G -t 00:40:00 --signal=B:USR1@600\n" + steps);
  EXPECT_EQ(edited("#SBATCH -c 8 --mem=16G -t 30\nsrun --mem=16G x\n"),
            "#SBATCH -c 2 --mem=16G -t 30\nsrun --mem=16G x\n");
}

TEST_F(Scripts, TasksThatMayLandOnOneNodeFitThere) {
  job.requested.nodes = 2;
  need = {.node_memory_bytes = gib, .memory_factor = 0.125};
  EXPECT_EQ(edited("#SBATCH -n 8 --mem=8G\n"), "#SBATCH -n 8 --mem=2G\n");
  EXPECT_EQ(edited("#SBATCH -n 8 -N 2 --mem=8G\n"), "#SBATCH -n 8 -N 2 --mem=1G\n");
}

TEST_F(Scripts, AfterAKillNothingThatWasTypedIsLowered) {
  need.cores.reset();
  need.memory_is_lower_bound = need.walltime_is_lower_bound = true;
  EXPECT_EQ(edited("#SBATCH --mem=64G -t 2-0\n"), "#SBATCH --mem=64G -t 2-0\n");
  job.engine = "pbs";
  EXPECT_EQ(edited("#PBS -l select=mem=64gb,walltime=9:00:00\n"),
            "#PBS -l select=mem=64gb,walltime=9:00:00\n");
}

TEST_F(Scripts, GpusKeepTheirType) {
  need = {.node_gpus = 1};
  EXPECT_EQ(edited("#SBATCH --mem=16G --gres=tmp:9,gpu:a100:4\n"),
            "#SBATCH --mem=16G --gres=tmp:9,gpu:a100:1\n");
  EXPECT_EQ(edited("#SBATCH --mem=16G -G 4\n"), "#SBATCH --mem=16G -G 1\n");
}

TEST_F(Scripts, GpusForEachTaskOrSocketGetNoGresBesideThem) {
  need = {.node_gpus = 1};
  for (const std::string options :
       {"-n 2 --tres-per-task=gres/gpu=2", "-n 2 --tres-per=cpu=4,gres/gpu:a100=2", "-n 2 --gpus-per-t=2",
        "-n 4 --tres-per-task=gres:gpu", "--sockets-per-node=2 --gpus-per-socket=a100:2"}) {
    const std::string script = "#SBATCH --mem=16G " + options + "\n";
    EXPECT_EQ(edited(script), script);
    EXPECT_TRUE(edit_script(job, need, script).directives.remarks.at(0).starts_with("1 GPU a node would do"));
    EXPECT_EQ(read_script_request(job, script).gpus, 4) << options;
  }
  EXPECT_TRUE(contains(edit_script(job, need).directives.remarks.at(0), "another option than --gres"));
}

TEST_F(Scripts, GpusFromTheCommandLineGetNoGresUnlessTheJobHadOne) {
  need = {.node_gpus = 1};
  const std::string script = "#SBATCH --mem=16G\n";
  EXPECT_EQ(edited(script), script);
  EXPECT_TRUE(contains(edit_script(job, need, script).directives.remarks.at(0), "this script does not"));
  job.layout = "gres/gpu:a100:4";
  EXPECT_TRUE(contains(edited(script), "--gres=gpu:a100:1"));
}

TEST_F(Scripts, TresPerTaskHoldsTheCoresOnlyIfItNamesThem) {
  need = {.cores = 2};
  EXPECT_EQ(edited("#SBATCH -c 8 --mem=16G --tres-per-task=gres/gpu=4"),
            "#SBATCH -c 2 --mem=16G --tres-per-task=gres/gpu=4");
  EXPECT_EQ(edited("#SBATCH --mem=16G --tres-per-task=cpu=8"), "#SBATCH --mem=16G --tres-per-task=cpu=8");
}

TEST_F(Scripts, SbatchsFormerPrefixIsEditedLikeItsPresentOne) {
  EXPECT_EQ(edited("#SBATCH -c 8 --mem=8G\n#SLURM --mem=16G -t 1-0\n"),
            "#SBATCH -c 2 --mem=8G\n#SLURM --mem=2G -t 00:30:00\n");
}

TEST_F(Scripts, AnEditThatAnotherSchedulersLineWouldOverrideIsRefused) {
  const std::string own = "#SBATCH -c 8 --mem=16G -t 1-0\n";
  for (const char* line : {"#PBS -l walltime=24:00:00", "#PBS -lmem=16gb",
                           "./solve\n#PBS -l select=1:ncpus=8", "#BSUB -J a -W 1440"}) {
    EXPECT_THROW(edited(own + line), Error) << line;
    EXPECT_NO_THROW(edited("#SBATCH --ignore-pbs\n" + own + line)) << line;
  }
  for (const std::string& harmless :
       {std::string("#PBS -N a -l vmem=1gb # mem=2gb"), std::string("##PBS -l mem=1gb"),
        std::string("#BSUB -J run-n\n#PBS -l mem=1gb"), std::string(101, '\n') + "#PBS -l mem=1gb"})
    EXPECT_EQ(edited(own + harmless), "#SBATCH -c 2 --mem=2G -t 00:30:00\n" + harmless);
}

TEST_F(Scripts, ThoseThatCannotBeThisJobsAreRefused) {
  EXPECT_THROW(edited("#PBS -l mem=16gb\n"), Error);
  EXPECT_THROW(edited("#SBATCH -c 8\n#SBATCH hetjob\n#SBATCH -c 1\n"), Error);
  EXPECT_THROW(edited("#SBATCH -c 8 --requeue\n#SBATCH HETJOB\n#SBATCH -c 1\n"), Error);
  EXPECT_THROW(edited("#SBATCH -c 8\n#SLURM PackJob\n#SBATCH -c 1\n"), Error);
}

TEST_F(Scripts, PbsResourcesKeepTheirForm) {
  job.engine = "pbs";
  job.layout = "1:ncpus=8:mem=16gb";
  const std::map<std::string, std::string> changes{
      {"#PBS -l select=1:ncpus=8:mem=16gb:model=a,walltime=24:00:00 # big\n",
       "#PBS -l select=1:ncpus=2:mem=2gb:model=a,walltime=00:30:00 # big\n"},
      {" #PBS -N a -l \"select=mem=16GB:ncpus=8:ompthreads=8\" -lwalltime=86400\n",
       " #PBS -N a -l \"select=mem=2gb:ncpus=2:ompthreads=2\" -lwalltime=00:30:00\n"},
      {"#PBS -l select=1:ncpus=8:mpiprocs=8\n",
       "#PBS -l select=1:ncpus=8:mpiprocs=8:mem=2gb\n#PBS -l walltime=00:30:00\n"},
      {"#PBS -l nodes=1:ppn=8,walltime=30:00\n", "#PBS -l nodes=1:ppn=8,walltime=30:00\n#PBS -l mem=2gb\n"},
      {"#PBS -l select=1:ncpus=8:\\\nMEM=16gb \\\n -Vl walltime=9:00:00\n#PBS -N \\\na\n",
       "#PBS -l select=1:ncpus=2:mem=2gb  -Vl walltime=00:30:00\n#PBS -N \\\na\n"},
      {"#PBS -l ncpus=8,mem=16gb,walltime=30:00\n", "#PBS -l ncpus=2,mem=2gb,walltime=30:00\n"},
      {"#!/bin/sh\n##PBS -l mem=1tb\n",
       "#!/bin/sh\n#PBS -l select=1:ncpus=2:mem=2gb\n#PBS -l walltime=00:30:00\n##PBS -l mem=1tb\n"}};
  for (const auto& [before, after] : changes) EXPECT_EQ(edited(before), after);
}

TEST_F(Scripts, EachPbsChunkKeepsItsShare) {
  job.engine = "pbs";
  job.layout = "1:ncpus=1:mem=8gb+4:ncpus=2:mem=2gb";
  need.cores.reset();
  EXPECT_EQ(edit_script(job, need).directives.lines.at(0),
            "#PBS -l select=1:ncpus=1:mem=1gb+4:ncpus=2:mem=256mb");
}

}  // namespace
}  // namespace jobperf
