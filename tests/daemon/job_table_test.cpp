#include "daemon/job_table.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <future>
#include <nlohmann/json.hpp>
#include <tuple>

#include "daemon/fake_node.hpp"
#include "daemon/metrics.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace jobperf::daemon {
namespace {

class DaemonJobs : public testing::Test, public FakeNode {
 protected:
  // The end, the time of the totals and the seconds sampled, from the test's start; and whether it is
  // complete.
  static std::tuple<double, double, double, bool> coverage(const DaemonReport& report) {
    return {report.end_time - epoch, report.totals_time - epoch, report.sampled_seconds, report.is_complete};
  }

  // Job 7 has a prolog, and one step that has used 4 CPU-s when it is sampled and saved, 10 s in.
  Step start_and_save(const std::string& step_name) {
    prolog("7");
    Step step = start_step("7", step_name);
    set_usage("7", 4, 300);
    tick();
    table->save();
    return step;
  }

  void run_step(const std::string& name, int cpu_seconds, double seconds) {
    const Step step = start_step("7", name);
    now += seconds;
    set_usage("7", cpu_seconds, 100);
    end_step(step);
  }

  const DaemonReport& only_report() const {
    EXPECT_EQ(reports.size(), 1);
    return reports.at(0);
  }
};

TEST_F(DaemonJobs, AJobIsFoundSampledAndEndedWithoutHooks) {
  const Step batch = start_step("7", "batch", "SLURM_JOB_ACCOUNT=physics");
  set_usage("7", 5, 100);
  tick();
  set_usage("7", 25, 300);
  tick();
  EXPECT_TRUE(contains(job_metrics(table->jobs()), "node=\"n1\"} 25\n"));
  now += 5;
  set_usage("7", 30, 0);
  end_step(batch);

  const DaemonReport& report = only_report();
  EXPECT_EQ(std::tuple(report.job.id, report.job.uid, report.job.account, report.ending, report.start_time),
            std::tuple("7", alice_uid, "physics", "gone", epoch));
  EXPECT_EQ(coverage(report), std::tuple(25, 25, 25, true));
  EXPECT_EQ(*report.value(Metric::cpu), 30);
  EXPECT_EQ(*report.value(Metric::memory_peak), 300);
  EXPECT_EQ(*report.job.memory_limit_bytes, 1'000'000);
  EXPECT_EQ(std::tuple(*report.memory().lowest(), *report.memory().mean(), *report.memory().highest()),
            std::tuple(100, 200, 300));
  EXPECT_EQ(std::tuple(*report.cores_used.lowest(), *report.cores_used.mean(), *report.cores_used.highest()),
            std::tuple(0.5, 1.2, 2));
  EXPECT_TRUE(table->jobs().empty());
}

TEST_F(DaemonJobs, StepsAddUpThoughTheCgroupIsRemovedBetweenThem) {
  const Step first = start_and_save("0");
  set_usage("7", 6, 0);
  end_step(first);
  tick();
  run_step("1", 20, 5);
  epilog("7");

  const DaemonReport& report = only_report();
  EXPECT_EQ(report.ending, "epilog");
  EXPECT_EQ(coverage(report), std::tuple(25, 25, 25, true));
  EXPECT_EQ(*report.value(Metric::cpu), 26);
  EXPECT_EQ(*report.value(Metric::memory_peak), 300);
  EXPECT_EQ(*report.memory().mean(), 150);  // it held nothing between the steps
}

TEST_F(DaemonJobs, AStepWhoseEndWasMissedLeavesTheReportIncomplete) {
  const Step first = start_and_save("0");
  auto running = std::move(table);  // it hears nothing of the end
  end_step(first);
  table = std::move(running);
  tick();
  run_step("1", 20, 5);
  epilog("7");
  EXPECT_EQ(*only_report().value(Metric::cpu), 24);
  EXPECT_FALSE(only_report().is_complete);
}

TEST_F(DaemonJobs, AnExternStepWithoutAProcessCountsMissedStepsOnlyUnderCgroupV2) {
  for (const auto& [job, cgroups, may_lack_steps] :
       {std::tuple("7", "0::/\n", false), {"8", "4:memory:/\n0::/\n", true}}) {
    prolog(job);
    const int daemon = start_process("slurmstepd", 1, 0, fmt::format("slurmstepd: [{}.extern]", job));
    root.write({{fmt::format("/proc/{}/cgroup", daemon), cgroups}});
    end_step(start_step(job, "0"));
    end_step(start_step(job, "2"));
    end_process(daemon);
    epilog(job);
    EXPECT_EQ(reports.back().may_lack_steps, may_lack_steps);
  }
}

TEST_F(DaemonJobs, AStepMayBeMissingWhereAnExternStepWithoutAProcessOutlastsTheLast) {
  for (const auto& [job, idle_seconds] : {std::pair("7", 0), {"8", 5}}) {
    prolog(job);
    const int daemon = start_process("slurmstepd", 1, 0, fmt::format("slurmstepd: [{}.extern]", job));
    root.write({{fmt::format("/proc/{}/cgroup", daemon), "4:memory:/\n"}});
    const Step step = start_step(job, "0");
    tick();
    end_step(step);
    now += idle_seconds;
    table->look();
    end_process(daemon);
    epilog(job);
    EXPECT_EQ(reports.back().may_lack_steps, idle_seconds > 0);
  }
}

TEST_F(DaemonJobs, ARestartKeepsTheTotalsOfEarlierCgroupsAndOfTheGap) {
  prolog("7");
  run_step("0", 100, 5);
  const Step second = start_step("7", "1");
  set_usage("7", 4, 300);
  tick();
  table->save();
  kill_daemon();
  now += 100;
  set_usage("7", 500, 300);
  start_daemon();
  tick();
  end_step(second);
  epilog("7");
  EXPECT_EQ(*only_report().value(Metric::cpu), 600);
  EXPECT_EQ(coverage(only_report()), std::tuple(125, 125, 25, true));
}

TEST_F(DaemonJobs, AJobThatEndsWhileTheDaemonIsDownSaysWhichPartWasSeen) {
  const Step batch = start_and_save("batch");
  kill_daemon();
  now += 15;
  set_usage("7", 12, 300);
  end_step(batch);
  start_daemon();
  epilog("7");
  EXPECT_EQ(*only_report().value(Metric::cpu), 4);
  EXPECT_EQ(coverage(only_report()), std::tuple(25, 10, 10, false));
}

// Each of these would otherwise be complete, since every step that was seen was read to its end.
class DaemonBetweenSteps : public DaemonJobs {
 protected:
  void SetUp() override {
    end_step(start_and_save("0"));
    table->save();
    kill_daemon();
  }
};

TEST_F(DaemonBetweenSteps, AStepMayHaveRunBeforeTheEpilog) {
  run_step("1", 50, 60);
  start_daemon();
  epilog("7");
  EXPECT_EQ(coverage(only_report()), std::tuple(70, 10, 10, false));
}

TEST_F(DaemonBetweenSteps, AStepMayHaveRunBeforeTheNextOneThatIsSeen) {
  run_step("1", 50, 60);
  start_daemon();
  tick();
  run_step("2", 1, 5);
  epilog("7");
  EXPECT_EQ(*only_report().value(Metric::cpu), 5);
  EXPECT_FALSE(only_report().is_complete);
}

TEST_F(DaemonBetweenSteps, AQuickRestartLosesNothing) {
  start_daemon();
  tick();
  run_step("1", 50, 5);
  epilog("7");
  EXPECT_EQ(*only_report().value(Metric::cpu), 54);
  EXPECT_TRUE(only_report().is_complete);
}

TEST_F(DaemonBetweenSteps, AStepMayHaveRunBeforeAReboot) {
  now += 60;
  reboot();
  EXPECT_EQ(only_report().ending, "reboot");
  EXPECT_EQ(coverage(only_report()), std::tuple(10, 10, 10, false));
}

TEST_F(DaemonJobs, AJobThatBeganWhileTheDaemonWasDownIsWholeOnlyIfItsCgroupHasLasted) {
  for (const std::string step_name : {"batch", "3"}) {
    kill_daemon();
    const DaemonReport waiting_prolog = unsampled_report({.engine = "slurm", .id = "7"}, "", now);
    now += 60;
    const Step step = start_step("7", step_name);
    start_daemon();
    table->handle(waiting_prolog);
    tick();
    end_step(step);
    epilog("7");
    EXPECT_EQ(reports.back().is_complete, step_name == "batch");
    EXPECT_EQ(reports.back().sampled_seconds, 10);
  }
}

TEST_F(DaemonJobs, AfterACrashTheReportEndsAtTheLastSave) {
  prolog("7");
  start_step("7", "batch");
  now += 3;
  set_usage("7", 1, 300);
  tick();
  table->save();
  set_usage("7", 3, 300);
  for (int sample = 0; sample < 5; ++sample) tick();
  now += 3;
  reboot();
  EXPECT_EQ(only_report().ending, "reboot");
  EXPECT_EQ(*only_report().value(Metric::cpu), 1);
  EXPECT_EQ(coverage(only_report()), std::tuple(13, 13, 13, false));
  EXPECT_TRUE(table->jobs().empty());
}

TEST_F(DaemonJobs, AJobThatHadEndedBeforeARebootStaysComplete) {
  end_step(start_and_save("batch"));
  table->save();
  now += 60;
  reboot();
  EXPECT_EQ(only_report().ending, "gone");
  EXPECT_EQ(coverage(only_report()), std::tuple(10, 10, 10, true));
}

TEST_F(DaemonJobs, ARequeueWithAMissedEpilogGivesAReportForEachAttempt) {
  end_step(start_and_save("batch"));
  now += 2;
  prolog("7");
  prolog("7");  // as after a crash, which hands an event over again
  run_step("batch", 9, 5);
  epilog("7");
  ASSERT_EQ(reports.size(), 2);
  const auto summary = [](const DaemonReport& report) {
    return std::tuple(report.start_time - epoch, report.end_time - epoch, report.ending,
                      *report.value(Metric::cpu), *report.value(Metric::memory_peak));
  };
  EXPECT_EQ(summary(reports[0]), std::tuple(0, 10, "gone", 4, 300));
  EXPECT_EQ(summary(reports[1]), std::tuple(12, 17, "epilog", 9, 100));
}

TEST_F(DaemonJobs, WithoutAnEpilogAJobWithNoProcessIsForgottenInTime) {
  settings.forget_seconds = 30;
  prolog("7");
  tick();
  tick();
  EXPECT_TRUE(reports.empty());
  tick();
  EXPECT_FALSE(only_report().measured.sources);
  EXPECT_EQ(coverage(only_report()), std::tuple(0, 0, 0, false));
}

TEST_F(DaemonJobs, AnIdMadeUpByAnotherUserDoesNotJoinTheRealJob) {
  const int mom = start_process("pbs_mom", 1, 0, "pbs_mom");
  const LocalJob real{.engine = "pbs", .id = "7.server", .uid = alice_uid};
  hook(real, "");
  start_process("work", mom, bob_uid, "work", "PBS_JOBID=7.server\nPBS_ACCOUNT=forged");
  tick();
  hook(real, epilog_ending);
  EXPECT_EQ(std::tuple(only_report().job.uid, only_report().job.account), std::tuple(alice_uid, ""));
  EXPECT_EQ(only_report().value(Metric::cpu).reason(), "no process of the job was seen on this node");
  ASSERT_EQ(table->jobs().size(), 1);
  EXPECT_EQ(table->jobs().front().report().job.uid, bob_uid);
}

TEST_F(DaemonJobs, ItGoesOnFromTheReleasedCheckpointAndEvents) {
  const std::string released = TEST_DATA "/released/a3fd0bd";
  std::filesystem::copy(released + "/state", root.path(), std::filesystem::copy_options::recursive);
  set_boot_id("16c8788e-ba15-44d3-b08c-4d6367fbf936");
  start_daemon();
  HookEvents(root.path() + "/events").take([&](const DaemonReport& event) { table->handle(event); }, [] {});
  ASSERT_EQ(reports.size(), 2);
  for (const auto& report : reports) {
    using Json = nlohmann::json;
    const auto expected =
        Json::parse(os::read_file(released + "/resumed/" + report.job.id + ".json").value());
    for (const auto& change : Json::diff(expected, Json::parse(store::to_json(report))))
      EXPECT_EQ(change["op"], "add") << change;  // a new metric adds a key
  }
}

TEST_F(DaemonJobs, WithoutALastingStepItIsCompleteOnlyIfNoStepCanHaveBeenMissed) {
  for (const auto& [second_step, tail_seconds, is_complete] :
       {std::tuple("1", 0, true), {"2", 0, false}, {"1", 5, false}}) {
    now += 10;
    prolog("7");
    run_step("0", 1, 5);
    run_step(second_step, 1, 5);
    now += tail_seconds;
    epilog("7");
    EXPECT_EQ(nlohmann::json::parse(store::to_json(reports.back()))["complete"], is_complete) << second_step;
    EXPECT_EQ(reports.back().seen_steps, (std::vector<std::string>{"0", second_step}));
  }
}

TEST_F(DaemonJobs, WhatComesAgainAfterACrashMakesNoSecondReport) {
  const Step batch = start_step("7", "batch");
  now += 1;
  const DaemonReport late_prolog =
      unsampled_report({.engine = "slurm", .id = "7", .uid = alice_uid}, "", now);
  const auto crash_and_replay = [&] {
    table->save();
    start_daemon();
    table->handle(late_prolog);
    tick();
  };
  crash_and_replay();
  crash_and_replay();
  end_process(batch.task);
  epilog("7");  // its daemon lingers
  crash_and_replay();
  EXPECT_EQ(only_report().start_time, epoch);
  EXPECT_TRUE(table->jobs().empty());
}

TEST_F(DaemonJobs, ALookupThatHangsFreezesNoJob) {
  std::promise<void> answer;
  user_name = [answered = answer.get_future().share()](std::int64_t /*uid*/) {
    answered.wait();
    return "alice";
  };
  start_daemon();
  start_step("7", "batch");
  set_usage("7", 5, 100);
  tick();
  const DaemonReport& report = table->jobs().front().report();
  EXPECT_EQ(std::tuple(*report.value(Metric::cpu), report.job.user, table->stuck_calls()),
            std::tuple(5, "", 1));
  answer.set_value();
  while (report.job.user.empty()) table->look();
  EXPECT_EQ(report.job.user, "alice");
}

// Opening a pipe that has no writer waits as a read of a stuck process's file does.
TEST_F(DaemonJobs, StuckProcessesFreezeNoJobAndCannotHideTheirOwn) {
  kill_daemon();
  const Step stuck = start_step("7", "batch");
  const Step in_exec = start_step("8", "batch");
  start_step("9", "batch");
  const auto file_of = [&](int pid, const char* name) {
    return fmt::format("{}/proc/{}/{}", root.path(), pid, name);
  };
  const std::vector pipes{file_of(stuck.task, "cmdline"), file_of(in_exec.task, "io")};
  root.write({{fmt::format("/proc/{}/status", in_exec.task),
               fmt::format("Name:\twork\nState:\tD (disk sleep)\nUid:\t{}\t0\n", alice_uid)},
              {"/cgroup/job_8/cgroup.procs", fmt::format("{}\n", in_exec.task)},
              {"/proc/self/io", "rchar: 0\nwchar: 0\n"}});
  for (const auto& path : pipes) {
    std::filesystem::remove(path);
    ASSERT_EQ(mkfifo(path.c_str(), S_IRWXU), 0);
  }
  start_daemon();
  for (const char* job : {"7", "8", "9"}) set_usage(job, 5, 100);
  tick();
  ASSERT_EQ(table->jobs().size(), 3);
  for (const auto& job : table->jobs()) EXPECT_EQ(*job.report().value(Metric::cpu), 5);
  EXPECT_GE(table->stuck_calls(), 2);
  for (const auto& path : pipes) EXPECT_TRUE(os::Fd(open(path.c_str(), O_RDWR | O_CLOEXEC)));
}

TEST_F(DaemonJobs, OnlyATaskWithItsArraysIdIsNamedAsATask) {
  start_step("94", "batch", "SLURM_JOB_ID=94\nSLURM_ARRAY_JOB_ID=94\nSLURM_ARRAY_TASK_ID=2");
  start_step("95", "batch", "SLURM_JOB_ID=94\nSLURM_ARRAY_JOB_ID=94\nSLURM_ARRAY_TASK_ID=1");
  EXPECT_TRUE(contains(job_metrics(table->jobs()), R"(task="94_2")"));
  EXPECT_FALSE(contains(job_metrics(table->jobs()), "94_1"));
}

TEST_F(DaemonJobs, ALongRunHasASmallTimelineThatKeepsItsPhasesAndItsSpike) {
  const Step batch = start_step("7", "batch");
  for (int sample = 1; sample <= 320; ++sample) {
    set_usage("7", 20 * std::min(sample, 160), sample == 201 ? 900 : 100);
    tick();
    if (sample != 100) continue;
    table->save();
    start_daemon();
  }
  end_step(batch);
  const DaemonReport& report = only_report();
  EXPECT_EQ(std::tuple(report.cores_timeline.points.size(), report.cores_timeline.step_seconds),
            std::tuple(40, 80));
  EXPECT_EQ(std::tuple(report.cores_timeline.at(1599), report.cores_timeline.at(1600)), std::tuple(2, 0));
  EXPECT_EQ(std::tuple(report.memory_timeline.at(1999), report.memory_timeline.at(2005)),
            std::tuple(100, 900));
}

}  // namespace
}  // namespace jobperf::daemon
