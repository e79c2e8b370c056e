#include <gtest/gtest.h>

#include "model/units.hpp"
#include "probe/node_probe.hpp"
#include "scheduler/pbs/launch.hpp"
#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

constexpr const char* mounts =
    "30 25 0:26 / /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory\n"
    "31 25 0:27 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "32 25 0:28 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n";

FakeRoot::Files in_cgroup(const std::string& lines) {
  return {{"/proc/self/cgroup", lines}, {"/proc/self/mountinfo", mounts}};
}

Sample sample_in(const FakeRoot& root) {
  return NodeProbe({.step_cgroup_prefix = "step_"}, root.path()).sample(Effort::thorough);
}

double in_mib(const Sample& sample, Metric metric) {
  return sample.values[metric].value() / mib;
}

TEST(CgroupPlace, TheJobIsAboveItsStepInEveryLayout) {
  const std::map<std::string, std::string> layouts{
      {"5:memory:/slurm/uid_5001/job_2200/step_0/task_0", "/memory/slurm/uid_5001/job_2200"},
      {"5:memory:/slurm_n01/uid_5001/job_2200/step_0/task_0\n0::/", "/memory/slurm_n01/uid_5001/job_2200"},
      {"0::/system.slice/slurmstepd.scope/job_2200/step_0/user/task_0",
       "/system.slice/slurmstepd.scope/job_2200"},
      {"0::/system.slice/n01_slurmstepd.scope/job_2200/step_0/user/task_0",
       "/system.slice/n01_slurmstepd.scope/job_2200"},
      {"0::/system.slice/slurmstepd.scope/s7ABCDEFGH1J00/step_0/user/task_0",
       "/system.slice/slurmstepd.scope/s7ABCDEFGH1J00"}};
  for (const auto& [line, job] : layouts) {
    const FakeRoot root({{"/sys/fs/cgroup" + job + "/cgroup.procs", ""}});
    const auto place = locate_job_cgroup(line, mounts, {.step_cgroup_prefix = "step_"}, root.path());
    EXPECT_EQ(place.memory_folder, root.path() + "/sys/fs/cgroup" + job);
    EXPECT_EQ(place.own_step, "step_0");
  }
}

TEST(CgroupPlace, APbsJobIsFoundInEveryLayoutOfTheHook) {
  const auto folder_of = [](const std::string& id, const std::string& line, const std::string& job) {
    const FakeRoot root({{"/sys/fs/cgroup" + job + "/cgroup.procs", ""}});
    const JobScope scope = pbs::scope_on({.id = id}, {});
    const auto folder = locate_job_cgroup(line, mounts, scope, root.path()).memory_folder;
    return folder.empty() ? "" : folder.substr(root.path().size() + std::string("/sys/fs/cgroup").size());
  };
  const std::map<std::string, std::string> first_version{
      {"/pbspro/1000.head", "1000.head"},
      {"/pbspro.slice/pbspro-1000.my\\x2dhead.slice", "1000.my-head"},
      {"/pbspro.slice/pbspro-1000\\x5b2\\x5d.head.slice", "1000[2].head"},
      {"/pbs_jobs.service/jobid/1000[2].head", "1000[2].head"},
      {"/pbspro.service/jobid/1000.head.example.edu", "1000.head.example.edu"}};
  for (const auto& [path, id] : first_version)
    EXPECT_EQ(folder_of(id, "4:memory:" + path + "\n0::/system.slice/pbs.service", "/memory" + path),
              "/memory" + path);
  for (const std::string path : {"/pbs_jobs.service/jobs/1000", "/pbs_jobs.service/jobs/1000.3"})
    EXPECT_EQ(folder_of("1000[2].head", "0::" + path + "/child", path), path);
  for (const std::string path : {"/user.slice/user-1000.slice", "/pbs_jobs.service/jobid/10001.head"})
    EXPECT_EQ(folder_of("1000.head", "0::" + path, path), "");
}

TEST(CgroupPlace, AMountMayShowOnlyASubtree) {
  const FakeRoot root(FakeRoot::Files{{"/my cgroups/job_1/cgroup.procs", ""}});
  const auto place =
      locate_job_cgroup("0::/scope/job_1/step_0", "1 2 0:1 /scope /my\\040cgroups rw - cgroup2 none rw",
                        {.step_cgroup_prefix = "step_"}, root.path());
  EXPECT_EQ(place.cpu_folder, root.path() + "/my cgroups/job_1");
}

TEST(CgroupPlace, TheDaemonsOwnCgroupIsNoJob) {
  EXPECT_EQ(locate_job_cgroup("0::/system.slice/slurmd.service", mounts, {.step_cgroup_prefix = "step_"}, "")
                .version,
            0);
}

Sample sample_of_capture(const std::string& name) {
  const FakeRoot root(in_cgroup("0::/job_1/step_0/user/task_0\n"));
  std::filesystem::create_directories(root.path() + "/sys/fs/cgroup");
  std::filesystem::copy(TEST_DATA "/cgroup-v2/" + name, root.path() + "/sys/fs/cgroup/job_1");
  return sample_in(root);
}

TEST(CgroupV2, HeldMemoryInRealCaptures) {
  const std::map<std::string, double> truths{
      {"a-hog", 200}, {"b-page-cache", 0}, {"c-dev-shm", 200}, {"d-fork4", 200}};
  for (const auto& [name, truth] : truths) {
    const Sample sample = sample_of_capture(name);
    EXPECT_NEAR(in_mib(sample, Metric::memory), truth, 4) << name;
    EXPECT_NEAR(in_mib(sample, Metric::memory_peak), truth, 5) << name;  // with the kernel's share
  }
  EXPECT_NEAR(in_mib(sample_of_capture("b-page-cache"), Metric::cache), 500, 1);
}

TEST(CgroupV2, EndedStepsLeaveTheirMark) {
  const Sample sample = sample_of_capture("e-ended-steps");
  EXPECT_EQ(sample.values[Metric::cpu], 16.3551);
  EXPECT_EQ(sample.values[Metric::cpu_pressure], 3.78116);
  EXPECT_NEAR(in_mib(sample, Metric::memory_peak), 300, 10);
  EXPECT_EQ(sample_of_capture("f-oom").values[Metric::oom_kills], 1);
}

TEST(CgroupV2, CacheAtTheLimitIsNotNeedButSharedMemoryIs) {
  const FakeRoot root(in_cgroup("0::/job_1/step_0\n"));
  root.write({{"/sys/fs/cgroup/job_1/memory.max", "10737418240\n"},
              {"/sys/fs/cgroup/job_1/memory.current", "10737418240\n"},
              {"/sys/fs/cgroup/job_1/memory.stat", "anon 2147483648\nfile 8589934592\nshmem 1073741824\n"}});
  const Sample sample = sample_in(root);
  EXPECT_EQ(sample.values[Metric::memory_peak], 3 * gib);
  EXPECT_EQ(sample.values[Metric::cache], 7 * gib);
  EXPECT_EQ(sample.values[Metric::memory_peak_upper], 10 * gib);  // no memory.peak, as on RHEL 8
  EXPECT_FALSE(sample.values[Metric::swap]);
}

TEST(CgroupV1, AnOldKernelWithoutASharedMemoryCount) {
  const FakeRoot root(in_cgroup("5:memory:/job_1/step_0\n4:cpu,cpuacct:/job_1/step_0\n"));
  root.write(
      {{"/sys/fs/cgroup/cpu,cpuacct/job_1/cpuacct.usage", "2500000000\n"},
       {"/sys/fs/cgroup/memory/job_1/memory.stat",
        "rss 0\ntotal_cache 700\ntotal_rss 1000\ntotal_rss_huge 9\ntotal_swap 64\ntotal_inactive_file 300\n"
        "total_active_file 200\n"}});
  const Sample sample = sample_in(root);
  EXPECT_EQ(sample.values[Metric::cpu], 2.5);
  EXPECT_EQ(sample.values[Metric::memory], 1200);
  EXPECT_EQ(sample.values[Metric::cache], 500);
  EXPECT_EQ(sample.values[Metric::swap], 64);
  EXPECT_FALSE(sample.values[Metric::oom_kills]);
}

}  // namespace
}  // namespace jobperf::probe
