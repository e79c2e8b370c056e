// A store with many jobs in it: what is opened for one of them, and what is kept of a long fold.
#include <gtest/gtest.h>

#include <filesystem>

#include "os/file.hpp"
#include "session/recording_store.hpp"
#include "store/journal_file.hpp"
#include "store/removal.hpp"
#include "store/snapshot.hpp"
#include "support/fake_root.hpp"

namespace jobperf::store {
namespace {

using Names = std::vector<std::string>;

Job job_called(const std::string& id, const std::string& raw_id) {
  Job job{.id = id, .raw_id = raw_id, .cluster = "lab", .engine = "slurm", .state = "COMPLETED"};
  job.submit_time = job.start_time = job.end_time = job.observed_time = 1772352000;
  job.elapsed_seconds = 0;
  return job;
}

TEST(JournalNames, SayWhetherAJournalHoldsOneJob) {
  EXPECT_EQ(journal_name_start(job_called("7", "7"), ""), "7.7.only.");
  EXPECT_EQ(journal_name_start(job_called("7_3", "10"), "7_3"), "7.10.only3.");
  EXPECT_EQ(journal_name_start(job_called("7_3", "10"), "10"), "7.10.only3.");
  EXPECT_EQ(journal_name_start(job_called("7[3].server", "7[3]"), "7[3].server"), "7.7.only3.");
  EXPECT_EQ(journal_name_start(job_called("7_3", "10"), ""), "7.10.");
  EXPECT_EQ(journal_name_start(job_called("7_9", "7"), "7"), "7.7.");  // the last task has the array's number
  EXPECT_EQ(journal_name_start(job_called("7+1", "8"), "8"), "7.8.");
}

TEST(JournalNames, ChooseThoseOfOneJobWithLastSamplesLast) {
  const Names all{"5.5.c.journal",        "5.6.a.last.journal",        "7.8.f.journal",
                  "7.10.only3.b.journal", "7.10.only3.a.last.journal", "7.11.only4.a.journal",
                  "70.70.only.a.journal"};
  const FakeRoot root(FakeRoot::Files{{"/7.7.notes", ""}});
  for (const auto& name : all) root.write({{"/" + name, ""}});
  const auto chosen = [&](const JournalChoice& choice) { return choose_journals(root.path(), choice).names; };
  EXPECT_EQ(chosen({}), all);
  EXPECT_EQ(chosen({{"7"}}), (Names{all[2], all[3], all[4], all[5]}));
  EXPECT_EQ(chosen({{"7_3"}}), (Names{all[2], all[3], all[4]}));
  EXPECT_EQ(chosen({{"7[4].server", "70"}}), (Names{all[2], all[5], all[6]}));
  EXPECT_EQ(chosen({{"10"}}), (Names{all[3], all[4]}));
  EXPECT_EQ(chosen({{"6"}}), (Names{all[0], all[1]}));
  EXPECT_EQ(chosen({{"9"}}), Names());
  EXPECT_EQ(chosen({{"9"}, true}), (Names{all[0], all[1], all[2]}));
}

class ManyJobs : public testing::Test {
 protected:
  // One closed journal for them all.
  void record(const std::vector<Job>& jobs) const {
    JournalFile file(folder, 10);
    for (std::uint64_t part = 0; const auto& job : jobs) {
      const std::string document = to_document(job);
      file.append(journal_name_start(job, ""), {{frame_record({RecordType::job, part++, "", document})}});
    }
    file.close();
  }

  void record_each(const Names& ids) const {
    for (const auto& id : ids) record({job_called(id, id)});
  }

  static Names ids_in(const std::shared_ptr<Database>& database) {
    Names ids;
    database->read([&](const Connection& connection) {
      for (Statement row = connection.query("SELECT job_id FROM jobperf_jobs ORDER BY 1"); row.step();)
        ids.push_back(row.text(0));
    });
    return ids;
  }

  FakeRoot root{{}};
  std::string path = root.path() + "/jobstats.db";
  std::string folder = journal_folder(path);
  std::shared_ptr<Database> database = std::make_shared<Database>(path, 0);
};

TEST_F(ManyJobs, AFoldThatFailsKeepsItsEarlierBatches) {
  record_each({"1", "2", "3", "4", "5"});
  const MakeRow fail_at_four = [](const Recording& recording) {
    if (recording.job.id == "4") throw Error("it is cut short");
    return row_of_recording(recording);
  };
  EXPECT_THROW(fold_journals(database, folder, os::list_names(folder), fail_at_four,
                             {.batch_journals = 2, .batch_seconds = no_deadline}),
               Error);
  EXPECT_EQ(ids_in(database), (Names{"1", "2"}));
  EXPECT_EQ(os::list_names(folder).size(), 3);
}

TEST_F(ManyJobs, AFoldThatRunsOutOfTimeLeavesTheRestToTheNext) {
  record_each({"1", "2", "3"});
  const FoldLimits one_batch{.deadline = 0, .batch_journals = 1};
  EXPECT_EQ(
      fold_journals(database, folder, os::list_names(folder), row_of_recording, one_batch).journals_left, 2);
  EXPECT_EQ(
      fold_journals(database, folder, os::list_names(folder), row_of_recording, one_batch).journals_left, 1);
  EXPECT_EQ(ids_in(database), (Names{"1", "2"}));
}

TEST_F(ManyJobs, AJournalThatStaysDoesNotHoldUpTheOthers) {
  std::filesystem::copy(TEST_DATA "/format-1/jobstats.db.journals", folder);  // job 2, from another host
  std::filesystem::last_write_time(folder + "/" + os::list_names(folder).at(0),
                                   std::filesystem::file_time_type::clock::now());
  record_each({"3"});
  for (int run = 0; run < 2; ++run)
    fold_journals(database, folder, os::list_names(folder), row_of_recording,
                  {.deadline = 0, .batch_journals = 1});
  EXPECT_EQ(ids_in(database), (Names{"2", "3"}));
  EXPECT_EQ(os::list_names(folder).size(), 1);
}

TEST_F(ManyJobs, TheUserHearsOfJournalsThatWereLeft) {
  record_each({"1"});
  for (size_t count = 0; count < FoldLimits().batch_journals; ++count)
    root.write({{"/jobstats.db.journals/2.2." + std::to_string(count) + ".journal", ""}});
  Store store(path, 0, row_of_recording);
  const auto warnings = store.fold_jobs({}, 0);
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("There was no time for") && warnings[0].ends_with("stores the rest."));
  EXPECT_EQ(store.list().size(), 1);
}

TEST_F(ManyJobs, ATasksOwnNumberFindsItInItsArraysJournal) {
  record({job_called("7_1", "8"), job_called("7_2", "9")});
  record_each({"5"});
  const auto found = find_recordings({.path = path}, {"9"}).recordings;
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].job.id, "7_2");
  EXPECT_EQ(ids_in(database), (Names{"7_1", "7_2"}));
}

TEST_F(ManyJobs, ACopyForOneJobHoldsNoOther) {
  record_each({"1", "2", "3"});
  Store(path, 0, row_of_recording).fold();
  EXPECT_EQ(ids_in(take_snapshot({path, {"2"}}).database), Names{"2"});
  EXPECT_EQ(ids_in(take_snapshot({path}).database), (Names{"1", "2", "3"}));
}

TEST_F(ManyJobs, ATaskIsDeletedFromAJournalThatCannotBeFoldedFirst) {
  const Job unwanted = job_called("7_2", "9");
  record({job_called("7_1", "8"), unwanted, job_called("7_3", "10")});
  remove_recordings(*database, {{unwanted.key(), unwanted.id}});
  EXPECT_FALSE(os::exists(path));
  EXPECT_EQ(Store(path, 0, row_of_recording).fold(), Names());
  EXPECT_EQ(ids_in(database), (Names{"7_1", "7_3"}));
}

// A file in the lock's place makes the reader go on in a copy, as another user does.
TEST_F(ManyJobs, ACopyIsRenewedOnceTheDatabaseHasChanged) {
  record_each({"1"});
  Store(path, 0, row_of_recording).fold();
  record({job_called("2", "2"), job_called("3", "3")});
  root.write({{"/jobstats.db.lock", "no lock"}});
  Store reader(path, 0, row_of_recording);
  EXPECT_EQ(reader.fold().size(), 1);
  record_each({"4"});
  std::filesystem::remove(path + ".lock");
  Store(path, 0, row_of_recording).fold();
  reader.fold();
  EXPECT_EQ(reader.list().size(), 4);
}

}  // namespace
}  // namespace jobperf::store
