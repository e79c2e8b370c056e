#include "scheduler/slurm/partition_cache.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "os/clock.hpp"

namespace jobperf::slurm {
namespace {

class PartitionCacheTest : public testing::Test {
 protected:
  void SetUp() override { cache.keep({"PartitionName=work\n", "8 8000 n[1-2]\n", "ClusterName = lab\n"}); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string folder = testing::TempDir() + "jobperf-cache-test-" + std::to_string(getpid());
  PartitionCache cache{folder, "", "work"};
};

TEST_F(PartitionCacheTest, HoldsForAWhile) {
  const double now = os::now() + 5;
  EXPECT_EQ(cache.recall(now).value().nodes, "8 8000 n[1-2]\n");
  EXPECT_FALSE(cache.recall(now + partition_cache_seconds));
  EXPECT_FALSE(cache.recall(now - partition_cache_seconds));
}

TEST_F(PartitionCacheTest, NeverAnswersForAnotherPartitionOrCluster) {
  // Some of so many share its file.
  for (int number = 0; number < 200; ++number) {
    EXPECT_FALSE(PartitionCache(folder, "", std::to_string(number)).recall(os::now() + 5));
    EXPECT_FALSE(PartitionCache(folder, std::to_string(number), "work").recall(os::now() + 5));
  }
}

TEST_F(PartitionCacheTest, PassesOverAFileThatIsCutShort) {
  const auto file = *std::filesystem::directory_iterator(folder);
  std::filesystem::resize_file(file, file.file_size() - 2);
  EXPECT_FALSE(cache.recall(os::now() + 5));
}

TEST_F(PartitionCacheTest, TrustsNoFolderThatOthersCanWrite) {
  std::filesystem::permissions(folder, std::filesystem::perms::all);
  EXPECT_FALSE(cache.recall(os::now() + 5));
}

}  // namespace
}  // namespace jobperf::slurm
