#include <gtest/gtest.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "os/file.hpp"
#include "probe/process_finder.hpp"
#include "probe/process_scanner.hpp"

namespace jobperf::probe {
namespace {

// Reads whatever it is sent, and answers each read with a byte.
class Child {
 public:
  explicit Child(const char* name = "worker") : pid_(fork()) {
    if (pid_ != 0) {
      feed(1);
      return;
    }
    prctl(PR_SET_NAME, name);  // under its parent's name it would pass for a monitor
    for (std::array<char, 1000> bytes{}; read(input_.reader.get(), bytes.data(), bytes.size()) > 0;)
      os::write_all(output_.writer.get(), ".");
    _exit(0);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  int pid() const { return pid_; }
  void feed(size_t bytes) const {
    std::string answer;
    os::write_all(input_.writer.get(), std::string(bytes, 'x'));
    os::read_some(output_.reader.get(), answer);
  }

 private:
  os::Pipe input_ = os::make_pipe();
  os::Pipe output_ = os::make_pipe();
  int pid_;
};

size_t open_files() {
  return os::list_names("/proc/self/fd").size();
}

TEST(ProcessScanner, KeptFilesGiveFreshFiguresWithinTheirNumberAndGoWithTheirProcess) {
  std::optional<Child> first(std::in_place);
  const Child second;
  const std::vector pids{first->pid(), second.pid()};
  ProcessScanner scanner(Procfs(), {});
  scanner.keep_files(2);
  const size_t before = open_files();

  const double start_bytes = scanner.scan(pids).io.value().read_bytes;
  first->feed(300);
  second.feed(400);
  EXPECT_EQ(scanner.scan(pids).io.value().read_bytes - start_bytes, 700);
  EXPECT_EQ(open_files(), before + 2);

  first.reset();
  const ProcessScan scan = scanner.scan(pids);
  EXPECT_EQ(scan.workers, std::vector{second.pid()});
  EXPECT_EQ(scan.io.value().read_bytes - start_bytes, 700);
  scanner.scan({});
  EXPECT_EQ(open_files(), before - 4);  // the first one's pipes
}

// After this, the scanner has seen often enough that they sleep, and no longer reads their files.
void scan_until_asleep(ProcessScanner& scanner, const std::vector<int>& pids) {
  const auto sleeps = [](const ProcessStat& process) { return process.state == 'S'; };
  while (!std::ranges::all_of(scanner.scan(pids).worker_stats, sleeps)) sched_yield();
  for (int scans = 0; scans < 3; ++scans) scanner.scan(pids);
}

TEST(ProcessScanner, ASleeperIsReadAgainOnceItHasRun) {
  const Child sleeper;
  ProcessScanner scanner(Procfs(), {});
  scan_until_asleep(scanner, {sleeper.pid()});
  const double start_bytes = scanner.scan({sleeper.pid()}).io.value().read_bytes;
  sleeper.feed(300);
  while (Procfs().stat(sleeper.pid()).value().state != 'S') sched_yield();
  EXPECT_EQ(scanner.scan({sleeper.pid()}).io.value().read_bytes - start_bytes, 300);
}

TEST(ProcessScanner, ASleeperIsReadAgainOnceItsParentHasEnded) {
  os::Pipe hold = os::make_pipe();
  const int first = fork();
  if (first == 0) {
    prctl(PR_SET_NAME, "worker");
    hold.writer = {};
    fork();
    std::string nothing;
    os::read_some(hold.reader.get(), nothing);
    _exit(0);
  }
  while (Procfs().children(first).empty()) sched_yield();
  const std::vector pids{first, Procfs().children(first).front()};
  ProcessScanner scanner(Procfs(), {});
  scan_until_asleep(scanner, pids);

  kill(first, SIGKILL);
  waitpid(first, nullptr, 0);
  const ProcessScan scan = scanner.scan(pids);
  ASSERT_EQ(scan.workers, std::vector{pids.back()});
  EXPECT_NE(scan.worker_stats.front().parent, first);
}

TEST(ProcessFinder, BetweenTwoListsANewProcessIsFoundAndANewThreadIsNot) {
  ProcessFinder finder(Procfs(), {.root_pid = getpid()});
  for (const double time : {100, 101}) EXPECT_EQ(finder.find_with_ended(time), std::vector{getpid()});
  std::thread([&] { EXPECT_EQ(finder.find_with_ended(102), std::vector{getpid()}); }).join();
  const Child newcomer;
  while (Procfs().stat(newcomer.pid()).value().state != 'S') sched_yield();
  EXPECT_EQ(std::ranges::count(finder.find_with_ended(103), newcomer.pid()), 1);
}

TEST(ProcessScanner, AMonitorThatHasUsedLessThanATickIsStillCounted) {
  const Child monitor("jobperf");
  ProcessScanner scanner(Procfs(), {});
  EXPECT_TRUE(scanner.scan({monitor.pid()}).workers.empty());
  const double before = os::process_cpu_seconds(monitor.pid()).value();
  const double counted = scanner.monitor_cpu_seconds();
  EXPECT_GT(before, 0);
  EXPECT_GE(counted, before);
  EXPECT_LE(counted, os::process_cpu_seconds(monitor.pid()).value());
}

}  // namespace
}  // namespace jobperf::probe
