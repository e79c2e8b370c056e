// simulate JOBS [FIRST_SEED] checks that many invented jobs against their truth, and prints each broken
// promise.

#include <fmt/core.h>

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "model/text.hpp"
#include "simulation/simulation.hpp"

namespace {

int simulate(const std::vector<std::string>& words) {
  const auto jobs = jobperf::parse_integer(words.empty() ? "" : words[0]);
  const auto first = jobperf::parse_integer(words.size() > 1 ? words[1] : "0");
  if (!jobs || !first || words.size() > 2) {
    (void)std::fputs("usage: simulate JOBS [FIRST_SEED]\n", stderr);
    return 2;
  }
  jobperf::simulation::Counts counts;
  int broken = 0;
  for (auto seed = *first; seed < *first + *jobs; ++seed) {
    for (const auto& sentence :
         jobperf::simulation::broken_promises(static_cast<std::uint32_t>(seed), counts)) {
      fmt::print("{}\n", sentence);
      ++broken;
    }
  }
  fmt::print(
      "jobs={} broken={} attempts={} resized={} several_sources={} exact_cpu={} exact_memory={} "
      "tight_bounds={} partial={} unknown={}\n",
      *jobs, broken, counts.attempts, counts.resized, counts.with_several_sources, counts.exact_cpu,
      counts.exact_memory, counts.tight_memory_bounds, counts.partial, counts.unknown);
  return broken == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return simulate({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    (void)std::fputs(error.what(), stderr);
    return 1;
  }
}
