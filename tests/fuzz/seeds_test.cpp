#include <gtest/gtest.h>

#include "fuzz/targets.hpp"
#include "os/file.hpp"

namespace jobperf::fuzz {
namespace {

constexpr const char* seed_folder = TEST_DATA "/../fuzz/seeds/";

TEST(FuzzSeeds, EveryTargetHasSomeAndKeepsItsPromises) {
  const Targets targets = all_targets();
  EXPECT_EQ(os::list_names(seed_folder).size(), targets.size());
  for (const auto& [name, target] : targets) {
    const std::string folder = seed_folder + name + "/";
    EXPECT_FALSE(os::list_names(folder).empty()) << name;
    for (const auto& seed : os::list_names(folder))
      EXPECT_NO_THROW(target(os::read_file(folder + seed).value())) << name << "/" << seed;
  }
}

}  // namespace
}  // namespace jobperf::fuzz
