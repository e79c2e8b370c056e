#include "cli/watch.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "support/stand_in_scheduler.hpp"

namespace jobperf::cli {
namespace {

class WatchTest : public testing::Test {
 protected:
  using Times = std::vector<double>;

  Job& job() { return scheduler.jobs.jobs.front(); }
  double seconds_at(double moment) const { return std::round((moment - start_time) * 100) / 100; }

  // Until the job ends, or else for that long.
  void watch(double seconds, double rate_seconds = 10) {
    time.after(seconds, [&] { stop.notify(); });
    monitor.refresh();
    monitor.take_ending();  // clears the news of the first samples
    ScriptGuard none;
    follow(monitor, rate_seconds, stop.fd(), none,
           {.tick = [&] { tick_times.push_back(time.now()); },
            .warn = [&](const std::string& problem) { warnings.push_back(problem); },
            .news = [&] { news_seconds.push_back(seconds_at(time.now())); },
            .asks_seldom = asks_seldom});
  }

  Times question_seconds() const {
    Times seconds;
    for (const double moment : scheduler.question_times) seconds.push_back(seconds_at(moment));
    return seconds;
  }

  bool asks_seldom = false;
  SimulatedTime time;
  double start_time = time.now();
  StandInScheduler scheduler{time};
  os::Wakeup stop;
  Monitor monitor{scheduler, "1", {.clock = time.clock()}};
  Times tick_times;
  Times news_seconds;
  std::vector<std::string> warnings;
};

TEST_F(WatchTest, AsksOnceAMinuteWhileSamplersRun) {
  scheduler.reachable_nodes = {"n1"};
  watch(200);
  EXPECT_EQ(question_seconds(), (Times{0, 60, 120, 180}));
  EXPECT_EQ(seconds_at(time.now()), 200);
}

TEST_F(WatchTest, InsideATaskOfAnArrayItAsksOnceAnHour) {
  scheduler.reachable_nodes = {"n1"};
  asks_seldom = true;
  watch(8000, 1000);
  EXPECT_EQ(question_seconds(), (Times{0, 3600, 7200}));
}

TEST_F(WatchTest, InsideItsJobItWaitsForTheSchedulerAndWarnsOnce) {
  scheduler.is_down = true;
  time.after(25, [&] { scheduler.is_down = false; });
  ScriptGuard none;
  EXPECT_TRUE(
      await_own_job(monitor, stop.fd(), none, [&](const std::string& text) { warnings.push_back(text); }));
  EXPECT_EQ(question_seconds(), (Times{0, 4, 12, 28}));
  EXPECT_EQ(warnings.size(), 1);
}

TEST_F(WatchTest, AsksAboutAWaitingJobSoonAtFirstAndThenOnceAMinute) {
  job().state = "PENDING";
  watch(200);
  EXPECT_EQ(question_seconds(), (Times{0, 4, 12, 28, 60, 120, 180}));
}

TEST_F(WatchTest, BeginsToSampleWhenTheJobStarts) {
  job().state = "PENDING";
  scheduler.reachable_nodes = {"n1"};
  time.after(10, [&] { job().state = "RUNNING"; });
  watch(100);
  EXPECT_EQ(question_seconds(), (Times{0, 4, 12, 72}));
  EXPECT_TRUE(monitor.is_sampling());
}

TEST_F(WatchTest, AsksSoonAfterTheSamplersEndAndReturnsWithTheJobsEnd) {
  scheduler.reachable_nodes = {"n1"};
  time.after(70, [&] {
    job().state = "COMPLETING";
    scheduler.kill_sampler(monitor, job(), "n1");
  });
  time.after(75, [&] { job().state = "COMPLETED"; });
  watch(1000);
  EXPECT_EQ(question_seconds(), (Times{0, 60, 70.3, 71.3, 73.3, 77.3}));
  EXPECT_EQ(seconds_at(time.now()), 77.3);
}

TEST_F(WatchTest, ReturnsAtOnceForAJobThatHadEnded) {
  job().state = "FAILED";
  watch(1000);
  EXPECT_EQ(time.now(), start_time);
  EXPECT_EQ(tick_times, Times());
}

TEST_F(WatchTest, TicksAtOnceAndThenJustAfterEachRoundOfSamples) {
  time.set(1000.5);
  watch(7, 2);
  ASSERT_EQ(tick_times.size(), 4);
  EXPECT_EQ(tick_times[0], 1000.5);
  for (size_t tick = 1; tick < 4; ++tick)
    EXPECT_NEAR(tick_times[tick], 1000.2 + (2.0 * static_cast<double>(tick)), 1e-6);
}

TEST_F(WatchTest, APokeIsPassedOnWithoutAQuestion) {
  job().state = "PENDING";
  time.after(1, [&] { monitor.poke(); });
  watch(3);
  EXPECT_EQ(news_seconds, Times{1});
  EXPECT_EQ(question_seconds(), Times{0});
}

TEST_F(WatchTest, OutlastsTheSchedulerWhileSamplersRunAndWarnsOnce) {
  scheduler.reachable_nodes = {"n1"};
  time.after(1, [&] { scheduler.is_down = true; });
  watch(330);
  EXPECT_EQ(question_seconds(), (Times{0, 60, 120, 180, 240, 300}));
  EXPECT_EQ(warnings, std::vector<std::string>{"The controller is down."});
}

TEST_F(WatchTest, WithoutSamplersGivesUpAfterThreeFailuresInARow) {
  job().state = "PENDING";
  time.after(1, [&] { scheduler.is_down = true; });
  time.after(20, [&] { scheduler.is_down = false; });
  time.after(30, [&] { scheduler.is_down = true; });
  EXPECT_THROW(watch(1000), Error);
  EXPECT_EQ(question_seconds(), (Times{0, 4, 12, 28, 60, 120, 180}));
}

}  // namespace
}  // namespace jobperf::cli
