#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "os/clock.hpp"
#include "os/file.hpp"
#include "session/recording_store.hpp"
#include "store/journal_reader.hpp"
#include "store/recorder.hpp"
#include "store/store.hpp"
#include "support/fake_root.hpp"

namespace jobperf::store {
namespace {

size_t samples_in_journals(const std::string& database) {
  size_t count = 0;
  for (const auto& name : os::list_names(journal_folder(database))) {
    JournalReader reader(journal_folder(database) + "/" + name);
    while (const auto record = reader.next()) count += record->type == RecordType::sample ? 1 : 0;
  }
  return count;
}

TEST(WideJob, ItsSamplesAreWrittenUnaskedAndLeftForAReaderToFold) {
  constexpr size_t nodes = 300;
  const FakeRoot root({});
  const std::string path = root.path() + "/jobstats.db";
  Job job{.id = "7", .raw_id = "7", .cluster = "lab", .engine = "slurm", .state = "RUNNING"};
  job.submit_time = job.start_time = job.observed_time = 1772352000;
  for (size_t node = 0; node < nodes; ++node) job.nodes.push_back({"n" + std::to_string(node), 4, 1e9});
  {
    Recorder recorder(
        path, 1, [](const std::string& warning) { ADD_FAILURE() << warning; }, row_of_recording);
    const auto add_round = [&](double seconds) {
      for (const auto& node : job.nodes)
        recorder.node_event(job.key(), node.name, Sample{.time = job.observed_time + seconds});
    };
    recorder.job_seen(job);
    add_round(1);
    for (const double deadline = os::now() + 30; samples_in_journals(path) < nodes && os::now() < deadline;)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_EQ(samples_in_journals(path), nodes);
    add_round(2);
  }
  EXPECT_EQ(samples_in_journals(path), 2 * nodes);

  Store store(path, 0, row_of_recording);
  EXPECT_TRUE(store.fold().empty());
  EXPECT_EQ(store.find("7").at(0).timeline.nodes().size(), nodes);
}

}  // namespace
}  // namespace jobperf::store
