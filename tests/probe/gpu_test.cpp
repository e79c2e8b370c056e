#include <gtest/gtest.h>

#include <cstdlib>

#include "model/units.hpp"
#include "os/fd.hpp"
#include "probe/gpu/gpu_probe.hpp"
#include "probe/gpu/selection.hpp"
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

}  // namespace
}  // namespace jobperf::probe
