#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "model/units.hpp"
#include "os/fd.hpp"
#include "probe/gpu/gpu_probe.hpp"
#include "probe/gpu/selection.hpp"
#include "probe/node_probe.hpp"
#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

const std::vector<GpuIdentity> three{
    {.uuid = "GPU-a", .index = 0}, {.uuid = "GPU-b", .index = 1}, {.uuid = "GPU-c", .index = 2}};

TEST(GpuSelection, ADeviceCgroupOutranksIndicesButNotUuids) {
  const GpuSelection confined = select_gpus({three[0]}, "3", 1);
  EXPECT_EQ(confined.chosen, std::set<size_t>({0}));
  EXPECT_TRUE(confined.is_certain);
  EXPECT_TRUE(select_gpus({three[0]}, "GPU-c", 1).chosen.empty());
}

TEST(GpuSelection, WithoutAnyListNoCardIsGuessed) {
  const GpuSelection selection = select_gpus(three, std::nullopt, 1);
  EXPECT_TRUE(selection.chosen.empty());
  EXPECT_FALSE(selection.is_certain);
}

TEST(GpuSelection, AUuidThatNoCardAnswersToMeansTheUnreachableOne) {
  const GpuIdentity lost{.uuid = "unknown-1", .index = 1, .is_reachable = false};
  EXPECT_EQ(select_gpus({three[0], lost}, "GPU-b", 1).chosen, std::set<size_t>({1}));
  EXPECT_EQ(select_gpus({three[0], lost}, "GPU-a", 1).chosen, std::set<size_t>({0}));
}

TEST(GpuSelection, ASchedulersIndexDoesNotMeanEveryInstanceOfACard) {
  const GpuSelection selection =
      select_gpus({{.uuid = "MIG-a", .is_mig = true}, {.uuid = "MIG-b", .is_mig = true}}, "0", 1);
  EXPECT_TRUE(selection.chosen.empty());
  EXPECT_FALSE(selection.is_certain);
}

GpuReading busy_card(std::vector<GpuUser> users, double joules = 0) {
  GpuReading reading{.users = {.items = std::move(users)}};
  reading.values[GpuMetric::card_utilization] = 60;
  reading.values[GpuMetric::card_energy] = joules;
  return reading;
}

const GpuUser worker{.pid = 7, .memory_bytes = 5, .utilization_percent = 60};

GpuSample share_of(Claim claim, Owner owner) {
  return JobShare(claim).attribute({}, busy_card({worker}), {{7, {owner}}});
}

TEST(JobShare, PidsOfAnotherNamespaceMakeAShareUnknownNotZero) {
  EXPECT_FALSE(share_of(Claim::shared, Owner::untraceable).values[GpuMetric::utilization]);
  EXPECT_EQ(*share_of(Claim::guessed, Owner::untraceable).values[GpuMetric::utilization], 60);
}

TEST(JobShare, AStrangerCountsOnlyOnACardThatIsCertainlyTheJobs) {
  const GpuSample sample = share_of(Claim::guessed, Owner::stranger);
  EXPECT_TRUE(sample.is_shared);
  EXPECT_EQ(*sample.values[GpuMetric::utilization], 0);
  EXPECT_EQ(*share_of(Claim::certain, Owner::stranger).values[GpuMetric::utilization], 60);
}

TEST(JobShare, TheLastIntervalsEnergyIsTheJobs) {
  JobShare share(Claim::shared);
  share.attribute({}, busy_card({worker}, 100), {{7, {Owner::job}}});
  EXPECT_EQ(*share.attribute({}, busy_card({}, 400), {}, true).values[GpuMetric::energy], 300);
}

TEST(JobShare, EnergyIsUnknownOnceMuchOfItCouldNotBeDivided) {
  JobShare share(Claim::shared);
  const KnownProcesses processes{{7, {Owner::job}}, {8, {Owner::stranger}}};
  share.attribute({}, busy_card({worker}, 0), processes);
  share.attribute({}, busy_card({worker, {.pid = 8}}, 500), processes);
  EXPECT_FALSE(share.attribute({}, busy_card({worker}, 600), processes).values[GpuMetric::energy]);
}

TEST(JobShare, AGuessedCardInAPidNamespaceIsSharedWhereItsMemoryIsNotExplained) {
  for (const double hidden_bytes : {0.0, 31 * gib}) {
    GpuReading reading = busy_card({worker});
    reading.values[GpuMetric::card_memory] = 5 + hidden_bytes;
    const auto values = JobShare(Claim::guessed, true).attribute({}, reading, {{7, {Owner::job}}}).values;
    EXPECT_EQ(*values[GpuMetric::memory], 5);
    EXPECT_EQ(values[GpuMetric::utilization].value_or(0), hidden_bytes > 0 ? 0 : 60);
  }
}

TEST(JobShare, AHiddenNeighbourOnAGuessedCardThatTheJobDoesNotUseIsNotTheJob) {
  GpuReading reading = busy_card({});
  reading.values[GpuMetric::card_memory] = 31 * gib;
  const auto values_of = [&] { return JobShare(Claim::guessed, true).attribute({}, reading, {}).values; };
  EXPECT_EQ(values_of()[GpuMetric::memory].value_or(-1), 0);
  EXPECT_EQ(values_of()[GpuMetric::utilization].value_or(-1), 0);
  EXPECT_FALSE(JobShare(Claim::assigned, true).attribute({}, reading, {}).is_shared);
  reading.users.absent = "no list";
  EXPECT_EQ(values_of()[GpuMetric::memory].reason(), "no list");
  EXPECT_EQ(values_of()[GpuMetric::utilization].reason(), "no list");
}

TEST(JobShare, AWholeCardThatDoesNotTellItsMemoryHasItsProcesses) {
  EXPECT_EQ(*share_of(Claim::certain, Owner::stranger).values[GpuMetric::memory], 5);
  const GpuReading unlisted{.users = {.absent = "no list"}};
  EXPECT_EQ(JobShare(Claim::certain).attribute({}, unlisted, {}).values[GpuMetric::memory].reason(),
            "no list");
}

TEST(JobShare, AModulesEnergyIsTheJobsUnlessAStrangerHasADie) {
  const auto joules = [](const std::vector<GpuUser>& users, DieUse other_die) {
    JobShare share(Claim::shared);
    share.attribute({.module = 2}, busy_card(users, 100), {{7, {Owner::job}}}, false, other_die);
    return share.attribute({.module = 2}, busy_card(users, 400), {{7, {Owner::job}}}, false, other_die)
        .values[GpuMetric::energy];
  };
  EXPECT_EQ(*joules({worker}, DieUse::nobody), 300);
  EXPECT_EQ(*joules({}, DieUse::job), 300);
  EXPECT_EQ(*joules({}, DieUse::others), 0);
  EXPECT_FALSE(joules({worker}, DieUse::others));
}

TEST(PowerIntegral, AddsUpTrapezoids) {
  PowerIntegral integral;
  EXPECT_EQ(*integral.add(10, 100), 0);
  EXPECT_FALSE(integral.add(11, Figure()));
  EXPECT_EQ(*integral.add(12, 200), 300);
}

// Node 0 of the topology is the CPU, and node 10 comes after node 2.
FakeRoot::Files amd_machine() {
  FakeRoot::Files files{{"/sys/class/kfd/kfd/topology/nodes/0/gpu_id", "0\n"},
                        {"/sys/class/kfd/kfd/proc/41/vram_1002", "0\n"},
                        {"/sys/class/kfd/kfd/proc/41/vram_1010", "3221225472\n"},
                        {"/proc/41/stat", "41 (train) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 7 0 0\n"}};
  for (const int node : {2, 10}) {
    const std::string topology = "/sys/class/kfd/kfd/topology/nodes/" + std::to_string(node);
    const std::string minor = std::to_string(128 + node);
    const std::string card = "/sys/class/drm/renderD" + minor + "/device/";
    files.insert(
        {{topology + "/gpu_id", std::to_string(1000 + node) + "\n"},
         {topology + "/properties", "simd_count 416\ndrm_render_minor " + minor + "\n"},
         {"/dev/dri/renderD" + minor, ""},
         {card + "unique_id", "abc" + minor + "\n"},
         {card + "product_name", "AMD Instinct MI210\n"},
         {card + "gpu_busy_percent", std::to_string(node * 9) + "\n"},
         {card + "mem_info_vram_used", "4294967296\n"},
         {card + "mem_info_vram_total", "68719476736\n"},
         {card + (node == 2 ? "hwmon/hwmon3/power1_average" : "hwmon/hwmon4/power1_input"), "250000000\n"},
         {card + "hwmon/hwmon3/temp1_input", "54000\n"}});
  }
  return files;
}

Sample sample_of(GpuProbe& probe) {
  Sample sample;
  probe.add_to(sample, 60, [] { return std::vector{41}; });
  return sample;
}

class Amd : public testing::Test {
 protected:
  void TearDown() override { unsetenv("ROCR_VISIBLE_DEVICES"); }
  FakeRoot root{amd_machine()};
};

TEST_F(Amd, ReadsTheJobsCard) {
  setenv("ROCR_VISIBLE_DEVICES", "1", 1);
  GpuProbe probe({.use = GpuUse::allocated, .count = 1}, root.path());
  const Sample sample = sample_of(probe);
  ASSERT_EQ(sample.gpus.size(), 1);
  const GpuSample& gpu = sample.gpus.front();
  EXPECT_EQ(gpu.uuid, "GPU-abc138");
  EXPECT_EQ(gpu.model, "AMD Instinct MI210");
  EXPECT_EQ(*gpu.values[GpuMetric::utilization], 90);
  EXPECT_EQ(*gpu.values[GpuMetric::memory], 4 * gib);
  EXPECT_EQ(*gpu.values[GpuMetric::memory_total], 64 * gib);
  EXPECT_EQ(*gpu.values[GpuMetric::power], 250);
  EXPECT_EQ(*gpu.values[GpuMetric::temperature], 54);
  EXPECT_FALSE(gpu.values[GpuMetric::sm_clock]);
  ASSERT_EQ(gpu.processes.items.size(), 1);
  EXPECT_EQ(gpu.processes.items.front().name, "train");
  EXPECT_EQ(*gpu.processes.items.front().memory_bytes, 3 * gib);

  os::wait_readable({}, 0.25);
  EXPECT_GT(*sample_of(probe).gpus.front().values[GpuMetric::energy], 250 * 0.2);
}

TEST_F(Amd, AWrongIndexGivesWayToTheCardInUse) {
  setenv("ROCR_VISIBLE_DEVICES", "0", 1);
  GpuProbe probe({.use = GpuUse::allocated, .count = 1}, root.path());
  const Sample sample = sample_of(probe);
  ASSERT_EQ(sample.gpus.size(), 1);
  EXPECT_EQ(sample.gpus.front().uuid, "GPU-abc138");
}

TEST_F(Amd, ADeviceCgroupHidesTheOtherCard) {
  std::filesystem::remove(root.path() + "/dev/dri/renderD138");
  GpuProbe probe({.use = GpuUse::allocated, .count = 1}, root.path());
  const Sample sample = sample_of(probe);
  ASSERT_EQ(sample.gpus.size(), 1);
  EXPECT_EQ(*sample.gpus.front().values[GpuMetric::utilization], 18);
  EXPECT_EQ(*sample.gpus.front().values[GpuMetric::power], 250);
}

TEST_F(Amd, OnAWorkstationOnlyTheCommandsShareCounts) {
  GpuProbe probe({.use = GpuUse::shared}, root.path());
  const Sample sample = sample_of(probe);
  ASSERT_EQ(sample.gpus.size(), 2);
  EXPECT_EQ(*sample.gpus[0].values[GpuMetric::memory], 0);
  EXPECT_EQ(*sample.gpus[1].values[GpuMetric::memory], 3 * gib);
}

// Files of one node of the topology, whose device has `card`. Process 41 holds 3 GiB on it.
FakeRoot::Files amd_node(int node, const std::string& properties, double bytes, const FakeRoot::Files& card) {
  const std::string topology = "/sys/class/kfd/kfd/topology/nodes/" + std::to_string(node);
  const std::string render = "renderD" + std::to_string(128 + node);
  const std::string id = std::to_string(1000 + node);
  FakeRoot::Files files{
      {topology + "/gpu_id", id},
      {topology + "/properties", properties + "\ndrm_render_minor " + std::to_string(128 + node) + "\n"},
      {topology + "/mem_banks/0/properties",
       "heap_type 1\nsize_in_bytes " + std::to_string(std::lround(bytes))},
      {"/dev/dri/" + render, ""},
      {"/sys/class/kfd/kfd/proc/41/vram_" + id, "3221225472\n"},
      {"/proc/41/stat", amd_machine().at("/proc/41/stat")}};
  const std::string device = "/sys/class/drm/" + render + "/device/";
  files[device + "uevent"] = "";
  for (const auto& [name, text] : card) files[device + name] = text;
  return files;
}

// The second of two samples, so that it has energy.
std::vector<GpuSample> gpus_of_job(const FakeRoot& root, int count) {
  GpuProbe probe({.use = GpuUse::allocated, .count = count}, root.path());
  sample_of(probe);
  os::wait_readable({}, 0.25);
  return sample_of(probe).gpus;
}

TEST(AmdApu, HasTheMemoryOfItsProcessesAndTheSizeThatTheComputeDriverGives) {
  for (const char* vram_bytes : {"0", "536870912"}) {
    const FakeRoot root(amd_node(
        1, "", 96 * gib,
        {{"gpu_busy_percent", "70"}, {"mem_info_vram_total", vram_bytes}, {"mem_info_vram_used", "0"}}));
    GpuProbe probe({.use = GpuUse::allocated, .count = 1}, root.path());
    const auto values = sample_of(probe).gpus.at(0).values;
    EXPECT_EQ(*values[GpuMetric::memory], 3 * gib);
    EXPECT_EQ(*values[GpuMetric::memory_total], 96 * gib);
    EXPECT_EQ(values[GpuMetric::card_memory].reason(), gpu_lacks_it);
    EXPECT_EQ(*values[GpuMetric::utilization], 70);
  }
}

TEST(AmdApu, IsNamedThoughItsDriverGivesNoName) {
  for (const auto& [properties, model] :
       {std::pair("device_id 29856", "AMD Instinct MI300A"), {"", "AMD APU"}}) {
    const FakeRoot root(amd_node(1, properties, 96 * gib, {{"mem_info_vram_total", "0"}}));
    GpuProbe probe({.use = GpuUse::allocated, .count = 1}, root.path());
    EXPECT_EQ(sample_of(probe).gpus.at(0).model, model);
  }
}

// Those of the dies of two MI250X that a device cgroup leaves to the job. The second die of one module gives
// 0, as under old kernels.
FakeRoot::Files mi250x_dies(std::initializer_list<int> nodes) {
  const std::map<int, std::string> microwatts{{4, "500000000"}, {5, ""}, {6, "200000000"}, {7, "0"}};
  FakeRoot::Files files;
  for (const int node : nodes) {
    files.merge(amd_node(node, "device_id 29704", 64 * gib,
                         {{"gpu_busy_percent", "70"}, {"hwmon/hwmon1/power1_average", microwatts.at(node)}}));
  }
  return files;
}

TEST(AmdModule, ItsPowerAndEnergyAreDividedBetweenItsDies) {
  std::vector<double> watts;
  for (const auto& gpu : gpus_of_job(FakeRoot(mi250x_dies({4, 5, 6, 7})), 4)) {
    watts.push_back(*gpu.values[GpuMetric::power]);
    EXPECT_GT(*gpu.values[GpuMetric::energy], 0);
  }
  EXPECT_EQ(watts, std::vector<double>({250, 250, 100, 100}));
}

TEST(AmdModule, ADieWithoutItsNeighbourHasNoPower) {
  const auto gpus = gpus_of_job(FakeRoot(mi250x_dies({4, 7})), 2);
  ASSERT_EQ(gpus.size(), 2);
  for (const auto& gpu : gpus) {
    EXPECT_EQ(*gpu.values[GpuMetric::utilization], 70);
    for (const auto metric : {GpuMetric::power, GpuMetric::energy, GpuMetric::card_energy})
      EXPECT_TRUE(gpu.values[metric].reason().starts_with("its power meter also counts a die"));
  }
}

TEST(AmdPartition, HasItsOwnMemoryAndNoneOfTheCardsFigures) {
  const FakeRoot::Files card{{"current_compute_partition", "CPX\n"},
                             {"product_name", "AMD Instinct MI300X\n"},
                             {"gpu_busy_percent", "70"},
                             {"mem_info_vram_total", "206158430208"},
                             {"mem_info_vram_used", "106158430208"},
                             {"hwmon/hwmon1/power1_input", "700000000"}};
  const FakeRoot root(amd_node(2, "location_id 6912\ndomain 1", 24 * gib, card));
  root.write(amd_node(5, "location_id 6915\ndomain 1", 24 * gib, {}));
  for (const auto& [name, text] : card) root.write({{"/sys/bus/pci/devices/0001:1b:00.0/" + name, text}});
  const auto gpus = gpus_of_job(root, 2);
  ASSERT_EQ(gpus.size(), 2);
  EXPECT_NE(gpus[0].uuid, gpus[1].uuid);
  for (const auto& gpu : gpus) {
    EXPECT_EQ(gpu.model, "AMD Instinct MI300X CPX partition");
    EXPECT_EQ(*gpu.values[GpuMetric::memory], 3 * gib);
    EXPECT_EQ(*gpu.values[GpuMetric::memory_total], 24 * gib);
    for (const auto metric :
         {GpuMetric::utilization, GpuMetric::card_memory, GpuMetric::power, GpuMetric::energy})
      EXPECT_EQ(gpu.values[metric].reason(), "a partition of a GPU does not report it");
  }
}

// The job holds 100 MiB, and the kernel 4 GiB for it. Its one process has that mapping, all of it touched.
Sample sample_with_kernel_memory(int cgroup_version, const std::string& mapping,
                                 const std::string& mapped_kib, const std::string& files = "file 0\n") {
  const FakeRoot root(
      {{"/dev/nvidia-uvm", ""},
       {"/proc/self/cgroup", cgroup_version == 1 ? "3:memory:/job/step_0\n" : "0::/job/step_0\n"},
       {"/proc/self/mountinfo",
        "1 1 0:1 / / rw - cgroup cgroup rw,memory\n2 1 0:2 / / rw - cgroup2 none rw\n"},
       {"/job/cgroup.procs", "41\n"},
       {"/job/memory.stat",
        files + "anon 104857600\nkernel 4294967296\ntotal_rss 104857600\ntotal_cache 0\n"},
       {"/job/memory.kmem.usage_in_bytes", "4294967296\n"},
       {"/proc/41/stat", "41 (train) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 7 0 25600\n"},
       {"/proc/41/status",
        "VmHWM:\t 102400 kB\nVmRSS:\t 102400 kB\nRssAnon:\t 102400 kB\nRssFile:\t " + mapped_kib + " kB\n"},
       {"/proc/41/maps", mapping}});
  return NodeProbe({.step_cgroup_prefix = "step_"}, root.path()).sample(Effort::thorough);
}

TEST(ManagedMemory, CountsOnceInThePeakWhetherOrNotTheCpuHasTouchedIt) {
  for (const int version : {1, 2}) {
    for (const char* mapped_kib : {"0", "4194304"}) {
      const Sample sample = sample_with_kernel_memory(
          version, "7f0000000000-7f0200000000 rw-s 7f0000000000 00:05 9    /dev/nvidia-uvm\n", mapped_kib);
      EXPECT_NEAR(sample.values[Metric::memory_peak].value() / mib, 4196, 2) << version << " " << mapped_kib;
      EXPECT_NEAR(sample.values[Metric::kernel_memory].value() / mib, 4096, 2);
      EXPECT_EQ(sample.values[Metric::mapped_peak], 0);
    }
  }
}

TEST(ManagedMemory, HidesNoMappedFile) {
  const Sample sample =
      sample_with_kernel_memory(2, "7f0000000000-7f0200000000 rw-s 0 00:05 9 /dev/nvidia-uvm\n", "4194304",
                                "file 4294967296\nfile_mapped 4294967296\n");
  EXPECT_NEAR(sample.values[Metric::memory_peak].value() / mib, 8292, 2);
}

TEST(ManagedMemory, IsLookedForAgainWhileTheKernelsMemoryStandsStill) {
  const FakeRoot root({{"/dev/nvidia-uvm", ""}, {"/proc/41/maps", ""}});
  ManagedMemory managed(root.path());
  const auto bytes_at = [&](double time, const char* maps) {
    root.write({{"/proc/41/maps", maps}});
    return managed.bytes(10 * gib, time, [] { return std::vector{41}; });
  };
  EXPECT_EQ(bytes_at(0, ""), 0);
  EXPECT_EQ(bytes_at(100, "7f0000000000-7f0200000000 rw-s 0 00:05 9 /dev/nvidia-uvm\n"), 8 * gib);
  EXPECT_EQ(bytes_at(200, ""), 0);
}

TEST(ManagedMemory, ExplainsNoMoreThanWasAllocated) {
  const Sample sample =
      sample_with_kernel_memory(1, "200600000-200800000 rw-s 00000000 00:05 9    /dev/nvidia-uvm\n", "0");
  EXPECT_NEAR(sample.values[Metric::memory_peak].value() / mib, 102, 2);
}

}  // namespace
}  // namespace jobperf::probe
