#include <fmt/core.h>

#include <cmath>

#include "model/host_list.hpp"
#include "model/need.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/pbs/fields.hpp"
#include "scheduler/slurm/fields.hpp"
#include "support/property.hpp"

namespace jobperf {
namespace {

// Evenly spread over the magnitudes, up to a pebibyte.
double any_bytes() {
  return std::floor(std::ldexp(any_between(1 << 20, 1 << 21), any_between(-20, 29)));
}

TEST(UnitsAlways, ASizeReadsTheSameInEveryUnit) {
  expect_always([] {
    const int count = any_between(0, 1'000'000);
    const int power = any_between(1, 5);
    const char letter = std::string_view(" KMGTP")[static_cast<size_t>(power)];
    const double bytes = std::ldexp(count, 10 * power);
    RC_ASSERT(parse_size(fmt::format("{}{}", count, letter)).value() == bytes);
    RC_ASSERT(parse_size(std::to_string(count), std::ldexp(1, 10 * power)).value() == bytes);
    RC_ASSERT(pbs::parse_bytes(lower_case(fmt::format("{}{}b", count, letter))).value() == bytes);
  });
}

TEST(UnitsAlways, APrintedSizeIsWithinHalfAPercent) {
  expect_always([] {
    const double bytes = any_bytes();
    std::string text = format_bytes(bytes);  // "1.50 GiB" becomes "1.50G"
    std::erase_if(text, [](char letter) { return contains(" iB", std::string(1, letter)); });
    RC_ASSERT(std::abs(parse_size(text).value() - bytes) <= bytes * 0.005);
  });
}

TEST(UnitsAlways, APrintedDurationReadsBackAsSlurmReadsIt) {
  expect_always([] {
    const double seconds = any_between(0, 1 << any_between(4, 28));
    RC_ASSERT(slurm::parse_duration(format_duration(seconds)).value() == seconds);
    RC_ASSERT(slurm::parse_time_option(format_duration(seconds)).value() == seconds);
  });
}

TEST(UnitsAlways, AnIntervalIsTheSumOfItsParts) {
  expect_always([] {
    const int seconds = any_between(0, 10'000'000);
    const auto text = fmt::format("{}d{}h{}m{}s500ms", seconds / 86400, seconds / 3600 % 24,
                                  seconds / 60 % 60, seconds % 60);
    RC_ASSERT(parse_interval(text).value() == seconds + 0.5);
  });
}

TEST(UnitsAlways, ATidyAmountCoversTheNeedAndStaysAsItIs) {
  expect_always([] {
    const double bytes = any_bytes();
    const double tidy = tidy_bytes(bytes);
    RC_ASSERT(tidy >= bytes * (1 - 1e-6));
    RC_ASSERT(tidy <= std::max(bytes * 1.25, 16 * mib));
    RC_ASSERT(std::fmod(tidy, mib) == 0);
    RC_ASSERT(tidy_bytes(tidy) == tidy);
    const double seconds = any_between(0, 1 << any_between(4, 22));
    RC_ASSERT(tidy_seconds(seconds) >= seconds);
    RC_ASSERT(tidy_seconds(tidy_seconds(seconds)) == tidy_seconds(seconds));
  });
}

// Runs of neighbours that cross 9 to 10 and 99 to 100, with and without zeros in front, in any order.
std::vector<std::string> any_hosts() {
  std::vector<std::string> names;
  for (int runs = any_between(0, 6); runs > 0; --runs) {
    const auto prefix = *rc::gen::element<std::string>("n", "n0", "r1n", "gpu-", "");
    const auto suffix = *rc::gen::element<std::string>("", "", "-ib");
    const int width = any_between(1, 3);
    const int first = *rc::gen::element(0, 7, 97, 999'999'997);
    for (int number = first + any_between(0, 4); number <= first + 4; number += any_between(1, 2))
      names.push_back(fmt::format("{}{:0{}}{}", prefix, number, width, suffix));
  }
  return names;
}

TEST(HostListsAlways, KeepEveryNameAndTheOrder) {
  expect_always([] {
    const auto names = any_hosts();
    const std::string list = compress_hosts(names);
    RC_ASSERT(expand_hosts(list).value() == names);
    RC_ASSERT(count_hosts(list).value() == static_cast<double>(names.size()));
  });
}

TEST(HostListsAlways, MultiplyTheirBracketsAndShortenARange) {
  expect_always([] {
    const int racks = any_between(1, 11);
    const int first = any_between(0, 110);
    const int last = first + any_between(1, 11);
    std::vector<std::string> names;
    std::vector<std::string> entries;
    for (int rack = 1; rack <= racks; ++rack) {
      for (int node = first; node <= last; ++node) names.push_back(fmt::format("r{}n{:02}", rack, node));
      entries.push_back(fmt::format("r{}n[{:02}-{:02}]", rack, first, last));
    }
    RC_ASSERT(expand_hosts(fmt::format("r[1-{}]n[{:02}-{:02}]", racks, first, last)).value() == names);
    RC_ASSERT(compress_hosts(names) == join(entries, ","));
  });
}

}  // namespace
}  // namespace jobperf
