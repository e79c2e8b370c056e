#include "collect/monitor.hpp"

#include <gtest/gtest.h>

#include <mutex>
#include <string>
#include <vector>

#include "support/stand_in_scheduler.hpp"

namespace jobperf {
namespace {

class MonitorTest : public testing::Test {
 protected:
  using Texts = std::vector<std::string>;
  using Times = std::vector<double>;

  Job& job() { return scheduler.jobs.jobs.front(); }
  NodeTimeline node(const std::string& name = "n1") {
    return monitor.timelines().at(job().key()).nodes().at(name);
  }

  void has_running_tasks(int count) {
    scheduler.jobs = {.id = "1", .kind = JobKind::array};
    for (int task = 1; task <= count; ++task)
      scheduler.jobs.jobs.push_back(StandInScheduler::running_job("1_" + std::to_string(task)));
  }

  Times question_seconds() const {
    Times seconds = scheduler.question_times;
    for (double& second : seconds) second -= scheduler.question_times.front();
    return seconds;
  }

  SimulatedTime time;
  StandInScheduler scheduler{time};
  os::Wakeup cancel;
  Monitor monitor{scheduler, "1", {.cancel_fd = cancel.fd(), .clock = time.clock()}};
};

TEST_F(MonitorTest, SamplesEachNodeOnceAndSaysWhyOneIsOutOfReach) {
  job() = StandInScheduler::running_job("1", {"n1", "n2"});
  scheduler.reachable_nodes = {"n1"};
  monitor.refresh();
  EXPECT_EQ(node("n1").series[Metric::cpu].latest(), 2);
  EXPECT_EQ(node("n2").status, NodeStatus::unsampled);
  EXPECT_EQ(node("n2").reason, "it is out of reach");
  EXPECT_TRUE(monitor.is_sampling());

  monitor.refresh();
  EXPECT_EQ(scheduler.launches, (Texts{"1: n1 n2", "1: n2"}));
}

TEST_F(MonitorTest, StartsNoSamplerUntilTheJobRuns) {
  job().state = "PENDING";
  monitor.refresh();
  EXPECT_EQ(scheduler.launches, Texts());
  EXPECT_FALSE(monitor.is_running() || monitor.is_sampling() || monitor.has_ended());

  job().state = "RUNNING";
  monitor.refresh();
  EXPECT_EQ(scheduler.launches, Texts{"1: n1"});
}

TEST_F(MonitorTest, RetriesAFailedLaunchAtOnceAndThenEverMoreRarely) {
  Times minutes;
  for (int minute = 0; minute < 180; ++minute, time.pass(60)) {
    monitor.refresh();
    monitor.refresh();
    minutes.resize(scheduler.launches.size(), minute);
  }
  EXPECT_EQ(minutes, (Times{0, 0, 1, 4, 11, 26, 57, 117, 177}));
}

TEST_F(MonitorTest, RelaunchesALostSamplerApartFromANodeThatNeverAnswered) {
  job() = StandInScheduler::running_job("1", {"n1", "n2"});
  scheduler.reachable_nodes = {"n1"};
  monitor.refresh();
  scheduler.kill_sampler(monitor, job(), "n1");
  EXPECT_TRUE(monitor.take_ending());
  EXPECT_FALSE(monitor.take_ending());

  monitor.refresh();
  EXPECT_EQ(scheduler.launches, (Texts{"1: n1 n2", "1: n2", "1: n1"}));
  EXPECT_EQ(node().status, NodeStatus::ok);
}

TEST_F(MonitorTest, ADeadNodeCostsTheFirstReportNoOtherNodeAndStaysSilent) {
  job() = StandInScheduler::running_job("1", {"n1", "n2"});
  scheduler.reachable_nodes = {"n1"};
  scheduler.dead_node = "n2";
  monitor.refresh();
  EXPECT_EQ(scheduler.launches, (Texts{"1: n1 n2", "1: n2", "1: n1"}));
  EXPECT_EQ(node("n1").status, NodeStatus::ok);
  EXPECT_EQ(node("n2").status, NodeStatus::silent);

  time.pass(61);
  monitor.refresh();
  EXPECT_EQ(scheduler.launches.size(), 4);
  EXPECT_EQ(node("n2").status, NodeStatus::silent);
  EXPECT_EQ(scheduler.step_questions, 0);
}

TEST_F(MonitorTest, WaitsBeforeItReplacesSamplersThatMayHaveDiedWithTheJob) {
  scheduler.reachable_nodes = {"n1"};
  scheduler.samplers_die_with_job = true;
  monitor.refresh();
  scheduler.kill_sampler(monitor, job(), "n1");
  time.set(node().latest_time + 6.9);
  monitor.refresh();
  EXPECT_EQ(scheduler.launches.size(), 1);
  time.pass(0.2);
  monitor.refresh();
  EXPECT_EQ(scheduler.launches.size(), 2);
}

TEST_F(MonitorTest, ASamplerIsLostOnlyIfItDiedWellBeforeItsJob) {
  scheduler.reachable_nodes = {"n1"};
  scheduler.samplers_die_with_job = true;
  monitor.refresh();
  scheduler.kill_sampler(monitor, job(), "n1");
  job().state = "COMPLETED";
  job().start_time = node().latest_time - 100;
  job().elapsed_seconds = 130;
  monitor.refresh();
  EXPECT_EQ(node().status, NodeStatus::lost);

  job().elapsed_seconds = 102;
  monitor.refresh();
  EXPECT_EQ(node().status, NodeStatus::ok);
}

TEST_F(MonitorTest, SamplesEightTasksOfAnArray) {
  has_running_tasks(8);
  monitor.refresh();
  EXPECT_EQ(scheduler.launches.size(), 8);
  EXPECT_EQ(monitor.notes(), Texts());
}

TEST_F(MonitorTest, SamplesNoneOfNineTasksAndSaysSoWithoutChangingThem) {
  has_running_tasks(9);
  monitor.refresh();
  EXPECT_EQ(scheduler.launches, Texts());
  EXPECT_EQ(
      monitor.notes(),
      Texts{"Running tasks are not sampled when there are more than 8: name one, as in 'jobperf 1_1'."});
  for (const auto& task : monitor.jobs().jobs) EXPECT_EQ(task.notes, Texts());

  job().state = "COMPLETED";
  monitor.refresh();
  EXPECT_EQ(scheduler.launches.size(), 8);
  EXPECT_EQ(monitor.notes(), Texts());
}

TEST_F(MonitorTest, KeepsSamplingTheFirstTasksOfAnArrayThatGrows) {
  has_running_tasks(2);
  monitor.refresh();
  has_running_tasks(20);
  monitor.refresh();
  EXPECT_EQ(scheduler.launches, (Texts{"1_1: n1", "1_2: n1", "1_1: n1", "1_2: n1"}));
  EXPECT_TRUE(monitor.notes().at(0).ends_with("'jobperf 1_3'."));
}

TEST_F(MonitorTest, SamplesEveryComponentOfAHeterogeneousJob) {
  has_running_tasks(9);
  scheduler.jobs.kind = JobKind::heterogeneous;
  monitor.refresh();
  EXPECT_EQ(scheduler.launches.size(), 9);
  EXPECT_EQ(monitor.notes(), Texts());
}

TEST_F(MonitorTest, OnlyTheLastTaskOfAnArrayHintsAtItsEnd) {
  has_running_tasks(2);
  scheduler.reachable_nodes = {"n1"};
  monitor.refresh();
  scheduler.kill_sampler(monitor, scheduler.jobs.jobs[0], "n1");
  EXPECT_FALSE(monitor.take_ending());
  scheduler.kill_sampler(monitor, scheduler.jobs.jobs[1], "n1");
  EXPECT_TRUE(monitor.take_ending());
}

TEST_F(MonitorTest, KeepsTheAttemptsOfARequeuedJobApart) {
  scheduler.reachable_nodes = {"n1", "n2"};
  monitor.refresh();
  const Job first = job();
  job() = StandInScheduler::running_job("1", {"n2"});
  job().attempt = 2;
  monitor.refresh();

  const Timelines timelines = monitor.timelines();
  EXPECT_EQ(scheduler.launches, (Texts{"1: n1", "1: n2"}));
  EXPECT_EQ(timelines.at(first.key()).nodes().at("n1").series[Metric::cpu].latest(), 2);
  EXPECT_FALSE(timelines.at(job().key()).nodes().contains("n1"));
  EXPECT_TRUE(monitor.is_sampling());
}

TEST_F(MonitorTest, ListenersHearOfAJobBeforeItsSamplesAndOfHowARequeuedAttemptEnded) {
  struct Log : Listener {
    void job_seen(const Job& job) override { add(std::to_string(job.attempt) + " " + job.state); }
    void measuring_begins(const std::string& /*key*/, const std::vector<Step>& steps) override {
      add("begins after step " + steps.at(steps.size() - 1).id);
    }
    void node_event(const std::string& /*key*/, const std::string& node,
                    const NodeEvent& /*event*/) override {
      add(node);
    }
    void add(const std::string& entry) {
      const std::scoped_lock lock(mutex);
      entries.push_back(entry);
    }
    std::mutex mutex;
    Texts entries;
  } log;
  job().steps = {{.id = "0", .end_time = 1}, {.id = "1"}};
  Monitor logged(scheduler, "1", {.listeners = {&log}, .clock = time.clock()});
  logged.refresh();
  EXPECT_EQ(log.entries, (Texts{"1 RUNNING", "begins after step 0", "n1", "1 RUNNING"}));

  log.entries.clear();
  job().state = "REQUEUED";
  job() = {.id = "1", .raw_id = "1", .state = "PENDING", .attempt = 2, .earlier_attempts = {job()}};
  logged.refresh();
  EXPECT_EQ(log.entries, (Texts{"1 REQUEUED", "2 PENDING", "2 PENDING"}));
}

TEST_F(MonitorTest, TakesALastSampleWhenTheJobHasEnded) {
  scheduler.reachable_nodes = {"n1"};
  monitor.refresh();
  job().state = "COMPLETED";
  monitor.refresh();
  EXPECT_TRUE(monitor.has_ended());
  EXPECT_TRUE(node().saw_the_end);
  EXPECT_EQ(node().series[Metric::cpu].latest(), 3);
  EXPECT_EQ(scheduler.launches.size(), 1);
}

TEST_F(MonitorTest, TakesALastSampleWhenTheWatchEndsBeforeTheJob) {
  scheduler.reachable_nodes = {"n1"};
  monitor.refresh();
  monitor.finish();
  EXPECT_EQ(node().series[Metric::cpu].latest(), 3);
  EXPECT_FALSE(monitor.has_ended() || monitor.is_sampling());
}

TEST_F(MonitorTest, TellsTheSchedulerUntilWhenTheJobWasSeenAndKeepsItsAnswer) {
  monitor.refresh();
  scheduler.reachable_nodes = {"n1"};
  monitor.refresh();
  EXPECT_TRUE(scheduler.seen_running_until.empty());

  const double last_sample_time = node().latest_time;
  job().state = "UNKNOWN";
  job().end_time = last_sample_time + 30;
  monitor.refresh();
  EXPECT_EQ(scheduler.seen_running_until.at(job().key()), last_sample_time + 1);
  EXPECT_EQ(monitor.jobs().jobs.front().end_time, job().end_time);
}

TEST_F(MonitorTest, AsksAboutStepsOnlyIfTheNodesPeakIsUncertain) {
  scheduler.reachable_nodes = {"n1"};
  monitor.refresh();
  EXPECT_EQ(scheduler.step_questions, 0);

  job().attempt = 2;
  scheduler.memory_peak_upper_bytes = 2e9;
  monitor.refresh();
  EXPECT_EQ(scheduler.step_questions, 1);
}

TEST_F(MonitorTest, AwaitsLateAccountingWithDoublingPausesUpToItsLimit) {
  job().state = "COMPLETED";
  job().accounting_lags = true;
  monitor.refresh();
  monitor.await_ending(4);
  EXPECT_EQ(question_seconds(), (Times{0, 0.25, 0.75, 1.75, 3.75}));
}

TEST_F(MonitorTest, StopsAwaitingOnceTheJobHasSettled) {
  job().state = "COMPLETING";
  monitor.refresh();
  time.after(1, [&] { job().state = "FAILED"; });
  monitor.await_ending(16);
  EXPECT_EQ(question_seconds(), (Times{0, 0.25, 0.75, 1.75}));
  EXPECT_TRUE(monitor.has_ended());
}

TEST_F(MonitorTest, StopsAwaitingWhenItIsCancelled) {
  job().state = "COMPLETING";
  monitor.refresh();
  time.after(0.5, [&] { cancel.notify(); });
  monitor.await_ending(16);
  EXPECT_EQ(question_seconds(), (Times{0, 0.25}));
}

TEST_F(MonitorTest, KeepsWhatItKnewWhenTheSchedulerFails) {
  scheduler.reachable_nodes = {"n1"};
  monitor.refresh();
  scheduler.is_down = true;
  EXPECT_FALSE(monitor.try_update());
  EXPECT_THROW(monitor.refresh(), Error);
  EXPECT_TRUE(monitor.is_running() && monitor.is_sampling());
}

}  // namespace
}  // namespace jobperf
