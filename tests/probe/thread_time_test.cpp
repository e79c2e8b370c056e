#include "probe/thread_time.hpp"

#include <gtest/gtest.h>
#include <sys/syscall.h>

#include "probe/thread_sleep.hpp"
#include "support/fake_root.hpp"

namespace jobperf::probe {
namespace {

// Half of its ten seconds in the kernel, and its samples half in MPI.
ThreadUse busy_thread() {
  ThreadUse use{.seconds = 10, .run_seconds = 10, .system_share = 0.5};
  use.samples[CodeKind::mpi] = use.samples[CodeKind::serial] = 100;
  return use;
}

TEST(ThreadTime, TheKernelsTimeGoesToWhatAsksForIt) {
  ThreadUse use = busy_thread();
  EXPECT_EQ(split_run_time(use, {})[Doing::mpi], 7.5);
  EXPECT_EQ(split_run_time(use, {.storage_seconds = 2})[Doing::io], 2);
  EXPECT_EQ(split_run_time(use, {.fault_seconds = 9})[Doing::mpi], 5);
  use.after_system_calls[CodeKind::serial] = 20;
  EXPECT_EQ(split_run_time(use, {})[Doing::mpi], 2.5);
}

TEST(ThreadTime, PollingIsToldFromCopyingInTheKernelOrOutsideIt) {
  ThreadUse use = busy_thread();
  EXPECT_TRUE(use.copies_messages());
  use.samples[CodeKind::mpi_poll] = 40;
  EXPECT_FALSE(use.copies_messages());
  use.samples[CodeKind::mpi_poll] = 0;
  use.after_system_calls[CodeKind::mpi] = 60;
  use.samples[CodeKind::mpi_transfer] = 5;
  EXPECT_FALSE(use.copies_messages());
  use.samples[CodeKind::mpi_transfer] = 50;
  EXPECT_TRUE(use.copies_messages());
}

TEST(ThreadTime, WithoutSamplesAllRunningIsComputing) {
  EXPECT_EQ(split_run_time({.seconds = 10, .run_seconds = 8, .system_share = 0.5}, {})[Doing::compute], 8);
}

TEST(ThreadTime, ATeamsSleepIsWaitingOnlyWhileItsRegionRuns) {
  ThreadUse use{.seconds = 10, .run_seconds = 2, .sleeps = {{Sleep::lock, 30}, {Sleep::io, 10}}};
  EXPECT_EQ(split_waiting_time(use, {.parallel_share = 1})[Doing::idle], 6);
  use.samples[CodeKind::parallel] = 90;
  EXPECT_EQ(split_waiting_time(use, {.parallel_share = 1})[Doing::thread_wait], 6);
  EXPECT_EQ(split_waiting_time(use, {.parallel_share = 0})[Doing::idle], 6);
  EXPECT_EQ(split_waiting_time(use, {})[Doing::io], 2);
}

TEST(ThreadTime, ATeamThatWaitsWhileItsMainThreadIsInMpiWaitsForMpi) {
  TimeSplit time;
  time[Doing::compute] = 3;
  time[Doing::thread_wait] = 7;
  wait_for_mpi_too(6, time);
  EXPECT_EQ(std::pair(time[Doing::mpi], time[Doing::thread_wait]), std::pair(6.0, 1.0));
}

Sleep sleep_in(const std::string& channel, const std::string& call, char state = 'S') {
  const FakeRoot root({{"/proc/7/task/7/wchan", channel}, {"/proc/7/task/7/syscall", call}});
  return sleep_of(Procfs(root.path()), 7, 7, state).cause;
}

TEST(ThreadSleep, ALockWithATimeOutIsATimer) {
  const std::string futex = std::to_string(SYS_futex) + " 0x55d0 0x80 0x2 ";
  EXPECT_EQ(sleep_in("futex_wait_queue", futex + "0x0 0x0 0x0 0x7ffc 0x7f12"), Sleep::lock);
  EXPECT_EQ(sleep_in("futex_wait_queue", futex + "0x7ffc10 0x0 0x0 0x7ffc 0x7f12"), Sleep::timer);
  EXPECT_EQ(sleep_in("futex_wait_queue", ""), Sleep::unknown);
  EXPECT_EQ(sleep_in("do_select", std::to_string(SYS_pselect6) + " 0x0 0x0 0x0 0x0 0x7ffc"), Sleep::timer);
}

TEST(ThreadSleep, TheWaitChannelAloneTellsWhereTheCallIsHidden) {
  EXPECT_EQ(sleep_in("rpc_wait_bit_killable", ""), Sleep::io);
  EXPECT_EQ(sleep_in("anon_pipe_read", ""), Sleep::pipe);
  EXPECT_EQ(sleep_in("0", "", 'D'), Sleep::io);
  EXPECT_EQ(sleep_in("kernel_clone", "", 'D'), Sleep::unknown);
  EXPECT_EQ(sleep_in("0", ""), Sleep::unknown);
}

}  // namespace
}  // namespace jobperf::probe
