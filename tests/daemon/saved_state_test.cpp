#include <gtest/gtest.h>

#include <filesystem>

#include "daemon/checkpoint.hpp"
#include "daemon/report_queue.hpp"
#include "model/error.hpp"
#include "os/file.hpp"
#include "store/daemon_report_json.hpp"
#include "support/fake_root.hpp"
#include "view/daemon_report_text.hpp"

namespace jobperf::daemon {
namespace {

DaemonReport queued_report(const std::string& id, double time, const char* ending) {
  DaemonReport report = unsampled_report({.engine = "slurm", .id = id}, "n1", time);
  report.ending = ending;
  return report;
}

void enqueue(ReportQueue& queue, const DaemonReport& report) {
  queue.put({&report});
}

std::vector<std::string> ids_in(ReportQueue& queue) {
  std::vector<std::string> ids;
  for (const auto& name : queue.names()) ids.push_back(queue.read(name).at(0).job.id);
  return ids;
}

TEST(DaemonCheckpoint, ADamagedLineCostsOnlyItsOwnJob) {
  const FakeRoot folder({});
  const std::string path = folder.path() + "/jobs";
  const JobState first{queued_report("1", 1000, "")};
  const JobState second{queued_report("2", 1000, ""), {.was_announced = true}};
  save_checkpoint(path, "boot", {&first, &second});
  std::string text = os::read_file(path).value();
  folder.write({{"/jobs", text.replace(text.find("schema"), 1, "\"")}});

  const Checkpoint checkpoint = load_checkpoint(path, "boot");
  EXPECT_TRUE(checkpoint.is_of_this_boot);
  ASSERT_EQ(checkpoint.jobs.size(), 1);
  EXPECT_EQ(checkpoint.jobs[0].report.job.id, "2");
  EXPECT_TRUE(checkpoint.jobs[0].progress.was_announced);
  EXPECT_TRUE(os::exists(path + ".damaged"));
}

TEST(DaemonCheckpoint, OneOfALaterVersionIsRefusedAndLeftAlone) {
  const FakeRoot folder(FakeRoot::Files{{"/jobs", "jobperfd jobs 2 boot\n{}\n"}});
  EXPECT_THROW(load_checkpoint(folder.path() + "/jobs", "boot"), Error);
  EXPECT_TRUE(os::exists(folder.path() + "/jobs"));
}

TEST(DaemonQueue, OutlivesTheDaemonAndHoldsEachReportOnce) {
  const FakeRoot folder({});
  for (int start = 0; start < 2; ++start) {
    ReportQueue queue(folder.path(), 1e6);
    enqueue(queue, queued_report("running", 1000, ""));
    enqueue(queue, queued_report("ended", 2000, "epilog"));
  }
  ReportQueue queue(folder.path(), 1e6);
  EXPECT_EQ(ids_in(queue), (std::vector<std::string>{"ended", "running"}));
  queue.remove(queue.names().front());
  ReportQueue reopened(folder.path(), 1e6);
  EXPECT_EQ(ids_in(reopened), std::vector<std::string>{"running"});
}

TEST(DaemonQueue, AtItsLimitDropsSnapshotsAndThenTheOldestReports) {
  const FakeRoot folder({});
  ReportQueue queue(folder.path(), 2 * 4096);
  enqueue(queue, queued_report("1", 1000, "epilog"));
  enqueue(queue, queued_report("running", 1500, ""));
  enqueue(queue, queued_report("2", 2000, "epilog"));
  EXPECT_EQ(ids_in(queue), (std::vector<std::string>{"1", "2"}));
  enqueue(queue, queued_report("3", 3000, "epilog"));
  EXPECT_EQ(ids_in(queue), (std::vector<std::string>{"2", "3"}));
  EXPECT_EQ(queue.size().dropped, 2);
  queue.mark_refused(queue.names().back());
  enqueue(queue, queued_report("long", 10, "epilog"));
  EXPECT_EQ(ids_in(queue), (std::vector<std::string>{"long", "2"}));
}

TEST(DaemonReportText, IsWhatTheReleaseWroteBesideEachReport) {
  int compared = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(TEST_DATA "/released/a3fd0bd/reports")) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".json") continue;
    const DaemonReport report = store::parse_daemon_report(os::read_file(path).value());
    EXPECT_EQ(view::daemon_report_text(report), os::read_file(path.replace_extension(".txt")).value());
    ++compared;
  }
  EXPECT_EQ(compared, 10);
}

}  // namespace
}  // namespace jobperf::daemon
