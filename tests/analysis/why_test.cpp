#include "analysis/why.hpp"

#include <gtest/gtest.h>

#include "analysis/findings.hpp"
#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "model/text.hpp"
#include "support/running_job.hpp"

namespace jobperf {
namespace {

constexpr double look_seconds = 10;
using Shares = std::initializer_list<std::pair<Doing, double>>;

// The shares are of one thread, and what they leave of it is idle.
ProcessActivity process(Shares shares, ProcessActivity more = {}) {
  if (more.name.empty()) more.name = "solver";
  for (const auto& [doing, share] : shares) more.time[doing] = share * look_seconds;
  more.time[Doing::idle] = std::max(0.0, look_seconds - more.time.total());
  return more;
}

ProcessActivity rank(int number, double mpi_share, const char* call = "MPI_Barrier",
                     double stuck_seconds = 0) {
  return process({{Doing::mpi, mpi_share}, {Doing::compute, 1 - mpi_share}},
                 {.rank = number, .function = "solve", .mpi_call = call, .stuck_seconds = stuck_seconds});
}

ProcessActivity stuck(int number, const char* call) {
  return rank(number, 1, call, look_seconds);
}

ProcessActivity asleep(Sleep cause, double still_seconds = look_seconds) {
  return process({}, {.sleep = cause, .still_seconds = still_seconds});
}

SharedActivity activity_of(std::vector<ProcessActivity> processes, NodeActivity node = {}) {
  node.end_time = 1000;
  node.seconds = look_seconds;
  for (const auto& one : processes) node.time.add(one.time);
  node.time[Doing::idle] = 0;
  node.processes = std::move(processes);
  return std::make_shared<NodeActivity>(std::move(node));
}

std::shared_ptr<const Why> look(double cores, std::vector<ProcessActivity> processes,
                                NodeActivity node = {}) {
  return explain({{"n1", activity_of(std::move(processes), std::move(node)), cores, cores}}, false);
}

std::string ids(const std::shared_ptr<const Why>& why) {
  std::vector<std::string> found;
  for (const auto& cause : why->causes) found.emplace_back(cause.id);
  return join(found, " ");
}

TEST(Why, RanksAreMergedByWhatTheyDo) {
  std::vector<LookedNode> nodes;
  for (int node = 0; node < 4; ++node) {
    std::vector<ProcessActivity> ranks;
    for (int number = node * 16; number < (node + 1) * 16; ++number)
      ranks.push_back(rank(number, number == 0 ? 0 : 0.75));
    nodes.push_back({"n" + std::to_string(node), activity_of(ranks), 16, 16});
  }
  const auto why = explain(nodes, false);
  EXPECT_EQ(why->groups.at(0).text, "ranks 1-63 wait in MPI_Barrier");
  EXPECT_EQ(why->groups.at(1).text, "rank 0 computes in solve");
  EXPECT_EQ(ids(why), "rank-imbalance");
  EXPECT_EQ(why->causes.at(0).ranks, std::vector{0});
  EXPECT_NEAR(why->time.share(Doing::mpi), 0.75 * 63 / 64, 1e-9);
}

TEST(Why, MpiThatAllRanksSpendIsCommunicationAndALittleIsHealthy) {
  EXPECT_EQ(ids(look(2, {rank(0, 0.7), rank(1, 0.75)})), "communication");
  EXPECT_EQ(ids(look(2, {rank(0, 0.4), rank(1, 0.9)})), "communication rank-imbalance");
  EXPECT_EQ(ids(look(2, {rank(0, 0.1), rank(1, 0.25)})), "");
}

TEST(Why, TheRanksOfTwoRunsAreNotCompared) {
  EXPECT_EQ(ids(look(4, {rank(0, 0.02), rank(1, 0.02), rank(0, 0.02), rank(1, 0.9)})), "");
}

TEST(Why, ARankThatOnlyHandsOutWorkIsMeantToWait) {
  EXPECT_EQ(ids(look(3, {rank(0, 1, "MPI_Recv"), rank(1, 0), rank(2, 0)})), "");
  EXPECT_EQ(ids(look(3, {rank(0, 1), rank(1, 0), rank(2, 0)})), "rank-imbalance");
}

TEST(Why, RanksThatWaitForOneInIoBlameTheIo) {
  const auto writer = process({{Doing::io, 0.9}, {Doing::compute, 0.1}}, {.rank = 0, .file = "/out"});
  const auto why = look(4, {writer, rank(1, 0.9), rank(2, 0.9), rank(3, 0.9)});
  EXPECT_EQ(ids(why), "io-bound");
  EXPECT_EQ(why->causes.at(0).ranks, std::vector{0});
  EXPECT_EQ(ids(look(1, {writer}, {.thrash_seconds = 8})), "memory-thrash");
}

TEST(Why, AHangNeedsEveryRankStuckInCallsThatCannotComplete) {
  EXPECT_EQ(ids(look(2, {stuck(0, "MPI_Recv"), stuck(1, "MPI_Recv")})), "hang");
  EXPECT_EQ(ids(look(2, {stuck(0, "MPI_Barrier"), stuck(1, "MPI_Allreduce")})), "hang");
  EXPECT_EQ(ids(look(2, {stuck(0, "MPI_Allreduce"), stuck(1, "MPI_Allreduce")})), "communication");
  EXPECT_EQ(ids(look(2, {stuck(0, "MPI_Recv"), rank(1, 1, "MPI_Recv", 2)})), "communication");
  EXPECT_EQ(ids(look(2, {stuck(0, "MPI_Barrier"), rank(1, 0)})), "rank-imbalance");
}

TEST(Why, NoHangIsNamedWhileANodeIsUnseen) {
  const auto why = explain(
      {{"n1", activity_of({stuck(0, "MPI_Recv"), stuck(1, "MPI_Recv")}), 2, 2}, {"n2", nullptr, 2, 2}},
      false);
  EXPECT_EQ(ids(why), "");
  EXPECT_TRUE(contains(why->notes.at(0), "n2"));
}

TEST(Why, SleepIsAHangOnlyIfNothingOutsideTheJobCanEndIt) {
  EXPECT_EQ(ids(look(2, {asleep(Sleep::lock), asleep(Sleep::pipe)})), "hang");
  for (const auto& other : {asleep(Sleep::timer), asleep(Sleep::outside), asleep(Sleep::lock, 1)})
    EXPECT_EQ(ids(look(2, {asleep(Sleep::lock), other})), "");
  EXPECT_EQ(ids(look(2, {asleep(Sleep::pipe)})), "");
  EXPECT_EQ(ids(look(2, {asleep(Sleep::lock)}, {.gpu_percent = 100})), "");
}

TEST(Why, OnlyTheJobsOwnThreadsAreBlamedForAWaitForCpus) {
  const auto half = process({{Doing::compute, 0.5}, {Doing::cpu_wait, 0.5}});
  const auto crowded =
      look(2, {half, half, half, half}, {.runnable_threads = 4, .allowed_cpus = 2, .crowded_threads = 2});
  EXPECT_EQ(crowded->causes.at(0).title, "Too many threads");
  const auto pinned = look(2, {half, half}, {.runnable_threads = 2, .allowed_cpus = 1, .crowded_threads = 1});
  EXPECT_EQ(pinned->causes.at(0).title, "Bad pinning");
  const auto disturbed = look(2, {half, half}, {.runnable_threads = 2, .allowed_cpus = 2});
  EXPECT_EQ(ids(disturbed), "");
  EXPECT_TRUE(contains(disturbed->notes.at(0), "other programs"));
}

TEST(Why, IdleCoresAreSerialOnlyIfTheyWereAskedFor) {
  const auto busy = process({{Doing::compute, 1}});
  EXPECT_EQ(ids(look(8, {busy})), "serial");
  EXPECT_EQ(ids(explain({{"n1", activity_of({busy}), 2, 1}}, false)), "");
  EXPECT_EQ(ids(explain({{"n1", activity_of({busy}), 8, 8}}, true)), "");
  EXPECT_EQ(ids(look(0, {busy}, {.allowed_cpus = 64})), "");
  EXPECT_EQ(ids(look(0, {busy}, {.allowed_cpus = 64, .team_size = 4})), "serial");
  EXPECT_EQ(ids(look(2, {process({{Doing::compute, 1.2}, {Doing::thread_wait, 0.8}})})), "thread-wait");
}

TEST(Why, AnIdleGpuBesideBusyCoresIsStarved) {
  EXPECT_EQ(ids(look(4, {process({{Doing::compute, 1}})}, {.gpu_percent = 10})), "gpu-starved");
  EXPECT_EQ(ids(look(4, {process({{Doing::compute, 1}})}, {.gpu_percent = 90})), "");
}

TEST(Why, LaterWorkDisprovesAHang) {
  Report report = RunningJob(1).report(0);
  report.why = look(1, {asleep(Sleep::lock)});
  report.profile = {{.start_time = 2000, .end_time = 3000}};
  EXPECT_TRUE(was_found_hung(report));
  report.profile.push_back({.start_time = 3000, .end_time = 4000, .cores = 1});
  EXPECT_FALSE(was_found_hung(report));
}

TEST(Why, AJobFoundHungIsNotToldToAskForMoreTime) {
  for (const bool hangs : {false, true}) {
    RunningJob running(1);
    running.job.state = "TIMEOUT";
    running.job.elapsed_seconds = running.job.requested.walltime_seconds;
    Report report = running.report(running.job.observed_time);
    report.why = look(2, {stuck(0, "MPI_Recv"), hangs ? stuck(1, "MPI_Recv") : rank(1, 0)});
    add_findings(report, {});
    EXPECT_EQ(report.findings.at(0).rule, hangs ? Rule::hang : Rule::timeout);
    EXPECT_EQ(suggest({&report}, {}).need.walltime_seconds.value_or(0) > *report.job.elapsed_seconds, !hangs);
  }
}

}  // namespace
}  // namespace jobperf
