#include <gtest/gtest.h>

#include "collect/wire.hpp"
#include "collect/wire_payload.hpp"

namespace jobperf::wire {
namespace {

TEST(Wire, NumbersHaveUpToSixDecimals) {
  for (const auto& [value, expected] :
       std::vector<std::pair<double, std::string>>{{0, "0"},
                                                   {4e-7, "0"},
                                                   {1e-6, "0.000001"},
                                                   {10.05, "10.05"},
                                                   {9.9999996, "10"},
                                                   {1772352000.123456, "1772352000.123456"},
                                                   {9007199254740992, "9007199254740992"},
                                                   {1e300, "1e+300"},
                                                   {-1.5, "-1.5"}}) {
    std::string text;
    append_number(value, text);
    EXPECT_EQ(text, expected);
  }
}

TEST(Wire, ALineEndsInTheUsualCrc32) {
  Sample sample{.time = 1772352000.5};
  sample.values[Metric::cpu] = 12.25;
  EXPECT_EQ(Encoder("n1").encode(sample),
            "@jobperf1 n1 0 1/1 sample time=1772352000.5 cpu_seconds=12.25 80fad9bd\n");
}

}  // namespace
}  // namespace jobperf::wire
