#include "store/database.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "os/file.hpp"
#include "store/clemson.hpp"
#include "store/error.hpp"
#include "store/fenced_files.hpp"
#include "store/schema.hpp"
#include "store/shared_lock.hpp"
#include "support/fake_root.hpp"

namespace jobperf::store {
namespace {

class DatabaseFile : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::copy(TEST_DATA "/format-1/jobstats.db", path); }

  FakeRoot root{{}};
  std::string path = root.path() + "/jobstats.db";
};

TEST_F(DatabaseFile, AMigrationTakesAllItsStepsOrNone) {
  const auto original = os::read_file(path);
  Connection connection(path, true, nullptr);
  auto steps = migrations();
  steps.emplace_back(
      "ALTER TABLE jobperf_jobs ADD COLUMN doubled; UPDATE jobperf_jobs SET doubled = 2 * samples");
  steps.emplace_back("UPDATE no_such_table SET x = 1");
  EXPECT_THROW(migrate(connection, steps), StoreError);
  EXPECT_EQ(os::read_file(path), original);

  steps.pop_back();
  migrate(connection, steps);
  migrate(connection, steps);
  EXPECT_EQ(format_version(connection, steps), steps.size());
  EXPECT_EQ(connection.integer("SELECT doubled / samples FROM jobperf_jobs"), 2);
  EXPECT_THROW(format_version(connection), StoreError);
}

TEST_F(DatabaseFile, NothingIsWrittenOnceTheLockIsLost) {
  const auto original = os::read_file(path);
  bool holds_lock = true;
  const FencedFiles files([&] { return holds_lock; });
  Connection connection(path, true, files.vfs_name());
  const auto delete_and_lose_the_lock = [&] {
    connection.run("DELETE FROM jobperf_jobs");
    holds_lock = false;
  };
  EXPECT_THROW(connection.transaction(delete_and_lose_the_lock), StoreError);
  EXPECT_EQ(os::read_file(path), original);
}

TEST_F(DatabaseFile, TheLockHasOneHolderAndLeavesNothing) {
  {
    const SharedLock first(path, {});
    EXPECT_TRUE(first.is_held());
    EXPECT_THROW(SharedLock(path, {.patience_seconds = 0.02}), StoreError);
  }
  EXPECT_TRUE(SharedLock(path, {}).is_held());
  EXPECT_EQ(os::list_names(root.path()), std::vector<std::string>{"jobstats.db"});
}

TEST_F(DatabaseFile, AHolderKeepsTouchingItsLock) {
  const SharedLock lock(path, {.stale_seconds = 3});
  const std::string file = path + ".lock/" + os::list_names(path + ".lock").at(0);
  const auto first_touch = std::filesystem::last_write_time(file);
  for (int tries = 0; tries < 1000 && std::filesystem::last_write_time(file) == first_touch; ++tries)
    os::wait_readable({}, 0.02);
  EXPECT_GT(std::filesystem::last_write_time(file), first_touch);
}

TEST_F(DatabaseFile, TheLockOfAnotherHostIsTakenOnlyOnceItIsStale) {
  const std::string holder = path + ".lock/another-host_12_34_ab";
  std::filesystem::create_directory(path + ".lock");
  std::ofstream(holder).flush();
  EXPECT_THROW(SharedLock(path, {}), StoreError);
  std::filesystem::last_write_time(holder,
                                   std::filesystem::file_time_type::clock::now() - std::chrono::seconds(21));
  EXPECT_TRUE(SharedLock(path, {}).is_held());
}

TEST_F(DatabaseFile, TheLockOfAFullDiskIsRespectedUntilItIsStale) {
  const std::string holder = path + ".lock.another-host_12_34_ab";
  std::ofstream(holder).flush();
  std::filesystem::create_hard_link(holder, path + ".lock");
  EXPECT_THROW(SharedLock(path, {}), StoreError);
  std::filesystem::last_write_time(holder,
                                   std::filesystem::file_time_type::clock::now() - std::chrono::seconds(21));
  EXPECT_TRUE(SharedLock(path, {}).is_held());
  EXPECT_EQ(os::list_names(root.path()), std::vector<std::string>{"jobstats.db"});
}

TEST_F(DatabaseFile, AHolderHearsOfThoseWhoWait) {
  const SharedLock lock(path, {});
  EXPECT_FALSE(lock.is_waited_for());
  for (int tries = 0; tries < 100 && !lock.is_waited_for(); ++tries)
    EXPECT_THROW(SharedLock(path, {.patience_seconds = 0.05}), StoreError);
  EXPECT_TRUE(lock.is_waited_for());
}

TEST_F(DatabaseFile, AStatementCanRunInsideItselfAndKeepsNoOldValue) {
  const Connection connection(path, false, nullptr);
  Statement outer = connection.query("SELECT ?", 1);
  ASSERT_TRUE(outer.step());
  EXPECT_EQ(connection.integer("SELECT ?", 2), 2);
  EXPECT_EQ(connection.integer("SELECT ?", std::optional<int>()), std::nullopt);
  EXPECT_EQ(outer.integer(0), 1);
}

TEST(ClemsonsTime, HasAZoneAndAnyNumberOfDecimals) {
  EXPECT_EQ(parse_clemsons_time("2026-03-01 08:00:00+00:00"), 1772352000);
  EXPECT_EQ(parse_clemsons_time("2026-03-01 03:00:00.25-05:00"), 1772352000.25);
  EXPECT_EQ(parse_clemsons_time("2026-03-01 13:30:00.500000001+05:30"), 1772352000.5);
  EXPECT_FALSE(parse_clemsons_time("yesterday"));
}

}  // namespace
}  // namespace jobperf::store
