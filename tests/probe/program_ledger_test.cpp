#include "probe/program_ledger.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "model/units.hpp"
#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

class ProgramLedgerTest : public testing::Test {
 protected:
  static ProcessStat running(int pid, const char* name, double cpu_seconds) {
    return {.pid = pid, .name = name, .state = 'R', .own_cpu_seconds = cpu_seconds, .threads = 1};
  }

  void scan(double seconds, std::vector<ProcessStat> processes, double job_cpu_seconds) {
    ledger.add(Procfs(root.path()), {.worker_stats = std::move(processes)},
               {start_time + seconds, job_cpu_seconds, 250 * mib});
    list.update(ledger.take_news(true).value_or(ProgramList()));
  }

  Program program(const char* name) const {
    const auto found = std::ranges::find(list.programs, name, &Program::name);
    return found == list.programs.end() ? Program() : *found;
  }

  FakeRoot root{{{"/proc/1/status", "VmHWM: 409600 kB\nVmRSS: 102400 kB\n"},
                 {"/proc/2/status", "VmHWM: 102400 kB\nVmRSS: 102400 kB\n"},
                 {"/proc/3/status", "VmHWM: 102400 kB\nVmRSS: 102400 kB\n"}}};
  double start_time = os::now();
  ProgramLedger ledger;
  ProgramList list;
};

TEST_F(ProgramLedgerTest, AStageThatEndsBetweenScansGetsItsLastSeconds) {
  scan(0, {running(1, "sort", 0.1)}, 0.1);
  scan(4, {running(2, "gzip", 1)}, 4);
  EXPECT_NEAR(program("sort").cpu_seconds(), 3, 1e-9);
  EXPECT_NEAR(program("sort").last_time - start_time, 2.9, 1e-3);
  EXPECT_EQ(program("gzip").cpu_seconds(), 1);
}

TEST_F(ProgramLedgerTest, ASleeperIsNotChargedForProcessesThatNoScanMet) {
  ProcessStat sleeper = running(2, "sleep", 0);
  sleeper.state = 'S';
  scan(0, {sleeper}, 0);
  scan(5, {}, 20);
  EXPECT_EQ(std::pair(program("sleep").processes, program("sleep").cpu_seconds()), std::pair(1.0, 0.0));
}

TEST_F(ProgramLedgerTest, AProcessThatRunsAnotherProgramCountsForEach) {
  scan(0, {running(2, "bash", 1)}, 1);
  scan(2, {running(2, "solver", 3)}, 3);
  EXPECT_EQ(std::pair(program("bash").cpu_seconds(), program("solver").cpu_seconds()), std::pair(1.0, 2.0));
}

TEST_F(ProgramLedgerTest, MemoryHasEarlierSpikesButSharedPagesOnce) {
  scan(0, {running(1, "spiky", 1), running(2, "pool", 1), running(3, "pool", 1)}, 3);
  EXPECT_EQ(program("spiky").memory_peak_bytes, 400 * mib);
  EXPECT_EQ(std::pair(program("pool").processes, program("pool").memory_peak_bytes),
            std::pair(2.0, 150 * mib));
}

TEST_F(ProgramLedgerTest, OnlyMuchNewsIsToldAtOnce) {
  scan(0, {running(2, "solver", 100)}, 100);
  ledger.add(Procfs(root.path()), {.worker_stats = {running(2, "solver", 101)}},
             {start_time + 1, 101, 150 * mib});
  EXPECT_FALSE(ledger.take_news(false));
  EXPECT_EQ(ledger.take_news(true).value().programs.at(0).cpu_seconds(), 101);
}

}  // namespace
}  // namespace jobperf::probe
