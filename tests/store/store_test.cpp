#include "store/store.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "model/units.hpp"
#include "os/file.hpp"
#include "session/recording_store.hpp"
#include "store/column.hpp"
#include "store/fold.hpp"
#include "store/journal_reader.hpp"
#include "store/recorder.hpp"
#include "support/fake_root.hpp"
#include "support/report_of.hpp"

namespace jobperf::store {
namespace {

constexpr double start = 1772352000;

TEST(Column, KeepsSixDecimalsAndItsHoles) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    const double unit = std::array{1e-6, 1.0, 4096.0}.at(random() % 3);
    const bool accumulates = random() % 2 == 0;
    std::vector<double> values(random() % 50);
    for (double steps = 0; double& value : values) {
      steps = (accumulates ? steps : 0) + static_cast<double>(random() % (1U << (round % 30)));
      value = unit < 1 ? steps / 1e6 : steps * unit;
      if (random() % 5 == 0) value = no_value;
    }
    EXPECT_EQ(testing::PrintToString(decode_column(encode_column(values), values.size())),
              testing::PrintToString(values));
  }
}

class Stored : public testing::Test {
 protected:
  static Job job() {
    Job job{.id = "7", .raw_id = "7", .cluster = "lab", .engine = "slurm", .state = "RUNNING"};
    job.submit_time = job.start_time = job.observed_time = start;
    job.elapsed_seconds = 0;
    job.nodes = {{"n1", 4, gib, 1}};
    return job;
  }

  // Two cores are busy, and a GPU draws 100 W, which its sampler counts from its own start.
  static void add_samples(Recorder& recorder, int first, int last, double stamp_delay = 0) {
    for (int tick = first; tick <= last; ++tick) {
      Sample sample{.time = start + (tick * 10) + stamp_delay, .gpus = {{.uuid = "GPU-a", .model = "A100"}}};
      sample.values[Metric::cpu] = tick * 20;
      sample.values[Metric::memory] = tick == 1500 ? 900 * mib : 100 * mib;
      sample.gpus[0].values[GpuMetric::energy] = (tick - first) * 1000;
      recorder.node_event(job().key(), "n1", sample);
    }
  }

  std::unique_ptr<Recorder> recorder() const {
    auto recorder = std::make_unique<Recorder>(
        path, 10, [](const std::string& warning) { ADD_FAILURE() << warning; }, row_of_recording);
    recorder->job_seen(job());
    recorder->node_event(job().key(), "n1", NodeSources{"cgroup v2", MeasuredBy::cgroup, MeasuredBy::cgroup});
    return recorder;
  }

  Recording load() const {
    Store store(path, 0, row_of_recording);
    EXPECT_TRUE(store.fold().empty());
    return store.find("7").at(0);
  }

  static std::vector<double> times_of(const Recording& recording) {
    std::vector<double> times;
    recording.history->replay(
        [&](const std::string& /*node*/, const Sample& sample) { times.push_back(sample.time); });
    return times;
  }

  static auto chart(const Recording& recording, std::string_view metric, int first, int last, size_t points) {
    return recording.history->chart({start + (first * 10), start + (last * 10), points, {metric}})
        .at(0)
        .points;
  }

  FakeRoot root{{}};
  std::string path = root.path() + "/jobstats.db";
};

TEST_F(Stored, FoldingInPiecesLosesNothing) {
  const auto live = recorder();
  for (int first = 0; first < 2100; first += 700) {
    add_samples(*live, first, first + 699);
    EXPECT_EQ(load().samples, first + 700);
  }
  const Recording recording = load();
  EXPECT_TRUE(recording.recorder_is_alive);
  const auto times = times_of(recording);
  ASSERT_EQ(times.size(), 2100);
  for (size_t tick = 0; tick < times.size(); ++tick)
    ASSERT_EQ(times[tick], start + static_cast<double>(tick * 10));
  for (const auto& point : chart(recording, "cpu_seconds", 0, 2099, 2099))
    ASSERT_EQ(point.value_or(Spread{}).mean, 2);
}

TEST_F(Stored, TwoRecordersDoNotDoubleAnything) {
  add_samples(*recorder(), 50, 200, 0.003);
  add_samples(*recorder(), 0, 100);
  add_samples(*recorder(), 20, 30, 0.001);
  const Recording recording = load();
  EXPECT_EQ(recording.samples, 201);
  EXPECT_EQ(times_of(recording).size(), 201);
  const Report report = report_of(as_last_seen(recording), {.recordings = {recording}}, start);
  EXPECT_EQ(*report.used.cpu().estimate, 4000);
  EXPECT_EQ(*report.used.memory_peak().estimate, 100 * mib);
  EXPECT_NEAR(*report.used.gpus.energy_joules.estimate, 200000, 1000);
  EXPECT_EQ(report.nodes.at(0).gpus.items.at(0).latest.model, "A100");
  for (const auto& point : chart(recording, "cpu_seconds", 0, 200, 50))
    EXPECT_NEAR(point.value_or(Spread{}).mean, 2, 1e-3);
}

TEST_F(Stored, NewsOfAPeakCountsButIsNoSample) {
  const auto live = recorder();
  add_samples(*live, 0, 1);
  Sample news{.time = start + 13};
  news.values[Metric::memory_peak] = 600 * mib;
  live->node_event(job().key(), "n1", news);
  const Recording recording = load();
  EXPECT_EQ(times_of(recording), (std::vector{start, start + 10}));
  const Report report = report_of(as_last_seen(recording), {.recordings = {recording}}, start);
  EXPECT_EQ(*report.used.memory_peak().estimate, 600 * mib);
}

TEST_F(Stored, ASamplersOwnLastSampleEndsTheRecordingOnce) {
  const auto live = recorder();
  add_samples(*live, 0, 1);
  const SamplerOptions options{.node = "n1", .sampling = {.last_sample = live->last_sample_place(job())}};
  Sample last{.time = start + 14, .last = true};
  last.values[Metric::cpu] = 28;
  keep_last_sample(options, last);
  keep_last_sample(options, last);
  const Recording recording = load();
  EXPECT_EQ(times_of(recording), (std::vector{start, start + 10, start + 14}));
  const Report report = report_of(as_last_seen(recording), {.recordings = {recording}}, start);
  EXPECT_EQ(*report.used.cpu().estimate, 28);
}

TEST_F(Stored, ThinningKeepsAPeakAndAGap) {
  const auto live = recorder();
  add_samples(*live, 0, 1999);
  add_samples(*live, 3000, 4000);
  const Recording recording = load();
  for (const size_t points : {size_t{40}, size_t{4000}}) {
    const auto memory = chart(recording, "memory_bytes", 0, 4000, points);
    EXPECT_EQ(memory[(1499 * points) / 4000].value_or(Spread{}).high, 900 * mib);
    EXPECT_EQ(memory[points / 10].value_or(Spread{}).high, 100 * mib);
    EXPECT_FALSE(memory[points * 5 / 8]);
    EXPECT_FALSE(chart(recording, "cpu_seconds", 0, 4000, points)[points * 5 / 8]);
  }
}

TEST_F(Stored, AJournalCutAtAnyByteOpens) {
  const auto live = recorder();
  add_samples(*live, 0, 4);
  const std::string folder = journal_folder(path);
  const std::string whole = os::read_file(folder + "/" + os::list_names(folder).at(0)).value_or("");

  // The one database sees it grow byte by byte; each of the others sees only one length.
  const auto growing = std::make_shared<Database>();
  const auto samples_in = [&](const std::shared_ptr<Database>& database) {
    EXPECT_TRUE(fold_journals(database, root.path(), {"cut"}, row_of_recording).warnings.empty());
    std::int64_t samples = 0;
    database->read([&](const Connection& connection) {
      samples = connection.integer("SELECT samples FROM jobperf_jobs").value_or(0);
    });
    return samples;
  };
  std::int64_t before = 0;
  for (size_t length = 0; length <= whole.size(); ++length) {
    std::ofstream(root.path() + "/cut") << whole.substr(0, length);
    const std::int64_t samples = samples_in(growing);
    if (length % 11 == 0 || samples != before) {  // a new database is slow to fill
      ASSERT_EQ(samples_in(std::make_shared<Database>()), samples);
    }
    ASSERT_TRUE(samples == before || samples == before + 1);
    ASSERT_EQ(samples == 5, length == whole.size());
    before = samples;
  }
}

TEST_F(Stored, TheJournalOfAWriterOnAnotherHostStaysUntilItIsLongSilent) {
  std::filesystem::copy(TEST_DATA "/format-1/jobstats.db.journals", journal_folder(path));
  const std::string journal = journal_folder(path) + "/" + os::list_names(journal_folder(path)).at(0);
  const auto stays_after = [&](std::chrono::minutes silence) {
    std::filesystem::last_write_time(journal, std::filesystem::file_time_type::clock::now() - silence);
    Store(path, 0, row_of_recording).fold();
    return os::exists(journal);
  };
  EXPECT_TRUE(stays_after(std::chrono::hours(30)));
  Store store(path, 0, row_of_recording);
  Job ended = store.find_unended(0).at(0).job;
  ended.state = "TIMEOUT";
  ended.end_time = ended.observed_time;
  store.update({ended});
  EXPECT_TRUE(stays_after(std::chrono::minutes(1)));
  EXPECT_FALSE(stays_after(std::chrono::minutes(3)));
}

TEST_F(Stored, ALongJournalIsKeptPieceByPiece) {
  const auto live = recorder();
  add_samples(*live, 0, 99);
  const std::string folder = journal_folder(path);
  const auto fold_a_piece = [&] {
    return fold_journals(std::make_shared<Database>(path, 0), folder, os::list_names(folder),
                         row_of_recording, {.deadline = 0, .piece_bytes = 3000})
        .journals_left;
  };
  ASSERT_EQ(fold_a_piece(), 1);
  const double first_piece = Store(path, 0, row_of_recording).list().at(0).samples;
  EXPECT_TRUE(first_piece > 0 && first_piece < 100) << first_piece;
  while (fold_a_piece() > 0) {
  }
  EXPECT_EQ(times_of(Store(path, 0, row_of_recording).find("7").at(0)).size(), 100);
}

TEST_F(Stored, AnArrayIsItsRecordedTasksInOrder) {
  for (const int task : {10, 9}) {
    Job part = job();
    part.id = "7_" + std::to_string(task);
    part.raw_id = std::to_string(task + 100);
    Recorder(path, 10, nullptr, row_of_recording).job_seen(part);
  }
  Store store(path, 0, row_of_recording);
  const JobSet whole = Recordings(store.find("7")).jobs("7", start);
  ASSERT_EQ(whole.jobs.size(), 2);
  EXPECT_EQ(whole.kind, JobKind::array);
  EXPECT_EQ(whole.jobs[0].id, "7_9");
  for (const char* id : {"7_10", "110"}) {
    const JobSet one = Recordings(store.find(id)).jobs(id, start);
    EXPECT_EQ(std::tuple(one.kind, one.jobs.size(), one.id), std::tuple(JobKind::single, 1U, "7_10"));
  }
}

}  // namespace
}  // namespace jobperf::store
