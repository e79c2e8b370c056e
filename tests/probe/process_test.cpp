#include <gtest/gtest.h>

#include "probe/launcher.hpp"
#include "probe/process_finder.hpp"
#include "probe/process_ledger.hpp"
#include "probe/process_table.hpp"
#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

using namespace std::string_literals;

std::string stat_line(int pid, const std::string& name, int parent) {
  return std::to_string(pid) + " (" + name + ") S " + std::to_string(parent) +
         " 1 1 0 -1 0 0 0 0 0 150 50 300 100 20 0 4 0 777 0 0\n";
}

TEST(Procfs, ANameMayHoldBracketsAndSpaces) {
  const auto process = parse_process_stat(stat_line(12, "a) R (b", 7));
  ASSERT_TRUE(process);
  EXPECT_EQ(process->name, "a) R (b");
  EXPECT_EQ(process->parent, 7);
  EXPECT_EQ(process->own_cpu_seconds, 2);
  EXPECT_EQ(process->children_cpu_seconds, 4);
  EXPECT_EQ(process->threads, 4);
  EXPECT_FALSE(parse_process_stat("12 (cut) S 7"));
}

TEST(ProcessFinder, LooksAgainAtWhatALauncherHasNotFinishedStarting) {
  const FakeRoot root({{"/proc/1/stat", stat_line(1, "mom", 0)}, {"/proc/10/stat", stat_line(10, "mom", 1)}});
  ProcessFinder finder(Procfs(root.path()), {.launcher_name = "mom", .environment_entry = "JOB=5"});
  EXPECT_TRUE(finder.find().empty());
  root.write({{"/proc/10/environ", "JOB=5\0"s}});
  EXPECT_EQ(finder.find(), std::vector({10}));
}

TEST(ProcessFinder, FollowsSupervisorsFirstAndTheEnvironmentForOrphans) {
  const FakeRoot root({{"/proc/1/stat", stat_line(1, "init", 0)},
                       {"/proc/10/stat", stat_line(10, "stepd", 1)},
                       {"/proc/10/cmdline", "stepd: [5.batch]"},
                       {"/proc/11/stat", stat_line(11, "no-environment", 10)},
                       {"/proc/20/stat", stat_line(20, "stepd", 1)},
                       {"/proc/20/cmdline", "stepd: [55.0]"},
                       {"/proc/21/stat", stat_line(21, "other-component", 20)},
                       {"/proc/21/environ", "JOB=5\0"s},
                       {"/proc/30/stat", stat_line(30, "orphan", 1)},
                       {"/proc/30/environ", "A=1\0JOB=5\0"s},
                       {"/proc/31/stat", stat_line(31, "stranger", 1)},
                       {"/proc/31/environ", "JOB=55\0"s},
                       {"/proc/40/stat", stat_line(40, "stepd", 1)},
                       {"/proc/40/cmdline", "/usr/sbin/stepd"}});
  ProcessFinder finder(
      Procfs(root.path()),
      {.supervisor_name = "stepd", .supervisor_title = "stepd: [5.", .environment_entry = "JOB=5"});
  EXPECT_EQ(finder.find(), std::vector({10, 11, 30}));
  root.write({{"/proc/40/cmdline", "stepd: [5.1]"}});
  EXPECT_EQ(finder.find(), std::vector({10, 11, 30, 40}));
}

TEST(ProcessFinder, ForgetsWhatHasEndedWithinTenSeconds) {
  const FakeRoot root(
      {{"/proc/10/stat", stat_line(10, "root", 0)}, {"/proc/sys/kernel/ns_last_pid", "11\n"}});
  ProcessFinder finder(Procfs(root.path()), {.root_pid = 10});
  root.write({{"/proc/11/stat", stat_line(11, "worker", 10)}});
  for (const double time : {99, 100}) EXPECT_EQ(finder.find_with_ended(time), std::vector({10, 11}));
  std::filesystem::remove_all(root.path() + "/proc/11");
  EXPECT_EQ(finder.find_with_ended(109), std::vector({10, 11}));
  EXPECT_EQ(finder.find_with_ended(110), std::vector({10}));
}

TEST(ProcessFinder, KeepsListingWhileAProcessIsUndecided) {
  const FakeRoot root({{"/proc/1/stat", stat_line(1, "mom", 0)},
                       {"/proc/10/stat", stat_line(10, "mom", 1)},
                       {"/proc/sys/kernel/ns_last_pid", "10\n"}});
  ProcessFinder finder(Procfs(root.path()), {.launcher_name = "mom", .environment_entry = "JOB=5"});
  for (const double time : {100, 101}) EXPECT_TRUE(finder.find_with_ended(time).empty());
  root.write({{"/proc/10/environ", "JOB=5\0"s}});
  EXPECT_EQ(finder.find_with_ended(102), std::vector({10}));
}

TEST(ProcessTable, ReadsAProcessesMemoryAgainAfterAFaultOrALossOfPages) {
  const FakeRoot root(FakeRoot::Files{{"/proc/10/status", "VmRSS: 1 kB\n"}});
  ProcessTable table;
  const auto listed_bytes = [&](double faults, double resident_bytes, double time) {
    const ProcessStat process{.pid = 10, .resident_bytes = resident_bytes, .own_faults = faults};
    return table.list(Procfs(root.path()), {process}, time).at(0).memory_bytes;
  };
  EXPECT_EQ(listed_bytes(1, 4096, 100), 1024);
  root.write({{"/proc/10/status", "VmRSS: 3 kB\n"}});
  EXPECT_EQ(listed_bytes(2, 4096, 100.1), 3072);
  root.write({{"/proc/10/status", "VmRSS: 2 kB\n"}});
  EXPECT_EQ(listed_bytes(2, 2048, 101), 2048);
}

ProcessLedger::Reading parent(double with_children) {
  return {.pid = 1, .own = 1, .with_children = with_children};
}

constexpr ProcessLedger::Reading child{.pid = 2, .parent = 1, .own = 10};

TEST(ProcessLedger, AReapedChildCountsOnce) {
  ProcessLedger ledger;
  EXPECT_EQ(ledger.update({parent(0), child, {.pid = 3, .parent = 2, .own = 5}}), 16);
  EXPECT_EQ(ledger.update({parent(17)}), 18);
}

TEST(ProcessLedger, AChildReapedJustAfterItsParentWasReadCountsOnce) {
  ProcessLedger ledger;
  ledger.update({parent(0), child});
  EXPECT_EQ(ledger.update({parent(0)}), 11);
  EXPECT_EQ(ledger.update({parent(10)}), 11);
}

TEST(ProcessLedger, AChildThatNobodyReapsStillCounts) {
  ProcessLedger ledger;
  ledger.update({parent(0), child});
  ledger.update({parent(0)});
  ledger.update({parent(0)});
  EXPECT_EQ(ledger.update({parent(3)}), 14);
  EXPECT_EQ(ledger.update({}), 14);
}

TEST(ProcessLedger, AReusedPidIsAnotherProcess) {
  ProcessLedger ledger;
  ledger.update({child});
  EXPECT_EQ(ledger.update({{.pid = 2, .start_ticks = 9, .own = 1}}), 11);
}

TEST(Launcher, KnowsAScriptThatCountsItsBackgroundCommands) {
  for (const char* line : {"while [ $(jobs -rp | wc -l) -ge 4 ]; do", "running=(`jobs -p`)",
                           "until ! jobs %1; do", "while (( ${#jobstates} > 3 )); do", "n=$(pgrep -c -P $$)"})
    EXPECT_TRUE(counts_background_commands(line)) << line;
  for (const char* line :
       {"trap 'kill $(jobs -p)' EXIT", "# while $(jobs -r)", "make --jobs 4", "jobs=4", "echo jobs done"})
    EXPECT_FALSE(counts_background_commands(line)) << line;
}

}  // namespace
}  // namespace jobperf::probe
