#include "daemon/gpu_meter.hpp"

#include <gtest/gtest.h>

#include <tuple>

#include "store/daemon_report_json.hpp"

namespace jobperf::daemon {
namespace {

class DaemonGpus : public testing::Test {
 protected:
  using Purpose = GpuMeter::Purpose;

  // Ten seconds after the last reading. The job's joules count from the start of its probe.
  void read(Purpose purpose, double percent, double card_joules, const Figure& job_joules) {
    reading.values[GpuMetric::card_energy] = card_joules;
    share.values[GpuMetric::utilization] = percent;
    share.values[GpuMetric::energy] = job_joules;
    add(purpose);
  }
  void add(Purpose purpose) {
    share.uuid = identity.uuid;
    time += 10;
    meter.add({{share, &identity, &reading}}, purpose, time, purpose == Purpose::sample ? 10 : 0);
  }
  void restart() {
    state.report = store::parse_daemon_report(store::to_json(state.report));
    meter = GpuMeter(state);
  }
  const GpuTimeline& gpu() const { return state.report.measured.gpus.at(0); }
  const GpuDetails& details() const { return state.report.details_of(gpu()); }

  JobState state;
  GpuMeter meter{state};
  probe::GpuIdentity identity{.uuid = "GPU-a", .index = 3};
  probe::GpuReading reading{.health = GpuHealth()};
  GpuSample share;
  double time = 1000;
};

TEST_F(DaemonGpus, GaugesCountOnlyInSamplesAndCountersFromStartToEnd) {
  Figure& replays = reading.health->events[GpuEvent::pcie_replays] = 7;
  reading.health->xid_errors = {{900, 13}};
  read(Purpose::start, 99, 5000, 0);
  read(Purpose::sample, 20, 5100, 100);
  read(Purpose::sample, 60, 5300, 300);
  replays = 9;
  reading.health->xid_errors.push_back({time + 1, 48});
  read(Purpose::end, 0, 5400, 400);

  const Series& busy = gpu().series[GpuMetric::utilization];
  EXPECT_EQ(std::tuple(busy.lowest(), busy.mean(), busy.highest(), busy.state.span),
            std::tuple(20, 40, 60, 20));
  EXPECT_EQ(*gpu().latest.values[GpuMetric::utilization], 60);
  EXPECT_EQ(gpu().series[GpuMetric::energy].latest(), 400);
  EXPECT_EQ(state.report.counted_seconds(gpu()), 30);
  EXPECT_EQ(*details().events[GpuEvent::pcie_replays], 2);
  ASSERT_EQ(details().xid_errors.size(), 1);
  EXPECT_EQ(details().xid_errors[0].code, 48);
}

TEST_F(DaemonGpus, EnergyUsedWhileTheDaemonWasDownCountsUnlessTheCardIsShared) {
  read(Purpose::start, 50, 5000, 0);
  read(Purpose::sample, 50, 5100, 100);
  restart();
  read(Purpose::sample, 50, 6000, 0);
  share.is_shared = true;
  read(Purpose::sample, 50, 6100, 50);
  EXPECT_EQ(gpu().series[GpuMetric::energy].latest(), 1050);
  restart();
  read(Purpose::sample, 50, 9000, 0);
  EXPECT_EQ(gpu().series[GpuMetric::energy].latest(), 1050);
}

TEST_F(DaemonGpus, APartOfTheEnergyNeverPassesForTheWhole) {
  read(Purpose::start, 50, 5000, 0);
  read(Purpose::sample, 50, 5100, 100);
  read(Purpose::sample, 50, 5200, Absent{"it cannot be divided"});
  EXPECT_EQ(last_known(gpu(), GpuMetric::energy), Figure(Absent{"it cannot be divided"}));
  restart();
  read(Purpose::sample, 50, 5300, 0);
  read(Purpose::sample, 50, 5400, 100);
  EXPECT_FALSE(last_known(gpu(), GpuMetric::energy));
}

TEST_F(DaemonGpus, ALostCardKeepsItsPastAndIsNotCountedAsRead) {
  read(Purpose::start, 50, 5000, 0);
  read(Purpose::sample, 50, 5100, 100);
  restart();
  identity = {.uuid = "unknown-3", .index = 3, .is_reachable = false};
  reading = probe::GpuReading::failed("the GPU is lost");
  share = {.problem = reading.problem, .values = reading.values};
  add(Purpose::sample);
  restart();
  EXPECT_EQ(state.report.measured.gpu_problem, "the GPU is lost");
  EXPECT_EQ(gpu().latest.uuid, "GPU-a");
  EXPECT_EQ(gpu().latest.values[GpuMetric::utilization].reason(), "the GPU is lost");
  EXPECT_EQ(gpu().series[GpuMetric::utilization].mean(), 50);
  EXPECT_EQ(gpu().series[GpuMetric::energy].latest(), 100);
  EXPECT_EQ(state.report.counted_seconds(gpu()), 10);
}

TEST_F(DaemonGpus, ACardThatIsNoLongerListedStaysOnlyIfTheJobWasSeenOnIt) {
  add(Purpose::sample);
  identity.uuid = "GPU-b";
  share.processes.items = {{42, "train", 2000}};
  reading.users.items = {{.pid = 42, .utilization_percent = 30}};
  add(Purpose::sample);
  add(Purpose::sample);
  EXPECT_EQ(*details().process_count, 1);
  EXPECT_EQ(*details().processes.at(0).utilization_percent.mean(), 30);
  identity.uuid = "GPU-c";
  add(Purpose::sample);
  const auto& gpus = state.report.measured.gpus;
  ASSERT_EQ(gpus.size(), 2);
  EXPECT_EQ(std::tuple(gpus[0].latest.uuid, gpus[1].latest.uuid), std::tuple("GPU-c", "GPU-b"));
  EXPECT_EQ(meter.dcgm_names(), std::vector<std::string>{"3"});
}

}  // namespace
}  // namespace jobperf::daemon
