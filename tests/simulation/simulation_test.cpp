#include "simulation/simulation.hpp"

#include <gtest/gtest.h>

namespace jobperf::simulation {
namespace {

// A few under the sanitizers. test_simulation.py runs 10,000 on the release build.
TEST(Simulation, EveryReportKeepsItsPromises) {
  Counts counts;
  for (std::uint32_t seed = 0; seed < 40; ++seed)
    EXPECT_EQ(broken_promises(seed, counts), std::vector<std::string>());
  EXPECT_GT(counts.partial, 0);
  EXPECT_GT(counts.exact_cpu, 0);
}

}  // namespace
}  // namespace jobperf::simulation
