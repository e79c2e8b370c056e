#include <gtest/gtest.h>

#include <cmath>

#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/dialect.hpp"
#include "scheduler/slurm/fields.hpp"

namespace jobperf {
namespace {

// The requests and allocations are those of Slurm 22.05, with and without two threads on a core.
class Granted : public testing::Test {
 protected:
  void ran(double typed_cores, double typed_mib, double cores, double memory_mib) {
    job = {.engine = "slurm", .requested = {1, cores, memory_mib * mib, 0, 3600}};
    slurm::read_typed_request("cpu=" + std::to_string(std::lround(typed_cores)) +
                                  ",mem=" + std::to_string(std::lround(typed_mib)) + "M",
                              job);
  }
  void needs(double memory_mib) {
    need.node_memory_bytes = memory_mib * mib;
    need.memory_factor = memory_mib * mib / *job.requested.memory_bytes;
  }
  std::string edited(const std::string& options) {
    const std::string start = job.engine == "slurm" ? "#SBATCH " : "#PBS -l ";
    const ScriptEdit edit = edit_script(job, need, start + options);
    promised = edit.directives;
    const std::string once = text_after(edit.diff);
    EXPECT_EQ(text_after(edit_script(job, need, once).diff), once);
    return once.substr(start.size());
  }

  Job job;
  Need need;
  Directives promised;
};

TEST_F(Granted, OnlyTheThreadsThatSlurmCountsShareTheMemory) {
  ran(3, 3000, 4, 4000);
  needs(1536);
  EXPECT_EQ(edited("-c3 --mem-per-cpu=1000M"), "-c3 --mem-per-cpu=384M");
  ran(3, 3000, 6, 3000);
  needs(1536);
  EXPECT_EQ(edited("-c3 --hint=nomultithread --mem-per-cpu=1000M"),
            "-c3 --hint=nomultithread --mem-per-cpu=512M");
  EXPECT_EQ(*promised.totals.memory_bytes, 1536 * mib);
}

TEST_F(Granted, CpusThatCameWithTheMemoryGoWithIt) {
  need = {.busy_cores = 1, .most_core_memory_bytes = 500 * mib};
  ran(1, 2000, 4, 2000);
  needs(896);
  EXPECT_EQ(edited("--mem-per-cpu=2000M"), "--mem-per-cpu=896M");
  EXPECT_EQ(*promised.totals.cores, 2);
  EXPECT_EQ(edited("--mem=2000M"), "--mem=896M");
  EXPECT_EQ(*promised.totals.cores, 2);
  ran(2, 2400, 6, 2400);
  needs(896);
  EXPECT_EQ(edited("-n2 --mem-per-cpu=1200M"), "-n2 --mem-per-cpu=448M");
  EXPECT_EQ(*promised.totals.cores, 2);
}

TEST_F(Granted, MemoryStaysWhileTheJobUsesTheCpusThatItBrings) {
  need = {.busy_cores = 3.9, .most_core_memory_bytes = 500 * mib};
  ran(1, 2000, 4, 2000);
  needs(896);
  EXPECT_EQ(edited("--mem=2000M"), "--mem=2000M");
  EXPECT_TRUE(contains(promised.why_memory_stays, "cores that it keeps busy"));
}

TEST_F(Granted, TimeIsNotCutTogetherWithThoseCpus) {
  need = {.busy_cores = 1, .most_core_memory_bytes = 500 * mib, .walltime_seconds = 1800};
  ran(1, 2000, 4, 2000);
  needs(896);
  EXPECT_EQ(edited("--mem=2000M -t 60"), "--mem=896M -t 60");
}

TEST_F(Granted, AboveTheLimitForACpuASecondThreadNoLongerDoublesTheAmount) {
  need.most_core_memory_bytes = 500 * mib;
  ran(1, 400, 2, 800);
  needs(1792);
  EXPECT_EQ(edited("--mem-per-cpu=400M"), "--mem-per-cpu=1792M");
  EXPECT_EQ(*promised.totals.cores, 4);
}

TEST_F(Granted, WithoutAccountingAnAmountNearTheLimitMayHaveBeenDivided) {
  job = {.engine = "slurm", .requested = {1, 4, 2000 * mib}, .memory_cores = 4, .tasks = 1};
  need.most_core_memory_bytes = 500 * mib;
  needs(896);
  EXPECT_EQ(edited("--mem-per-cpu=2000M"), "--mem-per-cpu=896M");
}

TEST_F(Granted, OnAWholeNodeEveryCpuCounts) {
  ran(2, 200, 8, 800);
  needs(1536);
  EXPECT_EQ(edited("--exclusive -c2 --mem-per-cpu=100M"), "--exclusive -c2 --mem-per-cpu=192M");
}

TEST_F(Granted, AllOfANodesMemoryIsLoweredOnlyWhereOthersCouldUseIt) {
  ran(1, 8000, 1, 8000);
  needs(1024);
  EXPECT_EQ(edited("--mem=0"), "--mem=1G");
  EXPECT_EQ(edited("--mem=0 --exclusive"), "--mem=0 --exclusive");
  needs(16000);
  EXPECT_EQ(edited("--mem=0"), "--mem=0");
}

TEST_F(Granted, PbsChunksKeepWhatTheServerGaveThem) {
  job = {.engine = "pbs", .requested = {3, 36, 66 * gib, 0}, .layout = "1:ncpus=4:mem=2gb+2:model=a"};
  needs(33 * 1024);
  EXPECT_EQ(edited("select=" + job.layout), "select=1:ncpus=4:mem=1gb+2:model=a:mem=16gb");
  need = {.cores = 18};
  EXPECT_EQ(edited("select=" + job.layout), "select=1:ncpus=2:mem=2gb+2:model=a:ncpus=8:mem=32gb");
  EXPECT_EQ(*promised.totals.cores, 18);
}

TEST_F(Granted, ASmallChunkOnANodeOfItsOwnMayBeTheFullest) {
  job = {.engine = "pbs", .requested = {3, 33}, .layout = "1:ncpus=1+2:ncpus=16"};
  need = {.node_memory_bytes = 8 * gib};
  EXPECT_EQ(edited("select=" + job.layout), "select=1:ncpus=1:mem=8gb+2:ncpus=16:mem=8gb");
}

TEST_F(Granted, VirtualMemoryGrowsWithMemory) {
  job = {.engine = "pbs", .requested = {1, 1, 4 * gib}, .layout = "1:mem=4gb:vmem=5gb"};
  needs(8192);
  EXPECT_EQ(edited("select=" + job.layout), "select=1:mem=8gb:vmem=8gb");
  EXPECT_EQ(edited("mem=4gb,vmem=5gb"), "mem=8gb,vmem=8gb");
}

}  // namespace
}  // namespace jobperf
