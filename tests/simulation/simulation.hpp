#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace jobperf::simulation {

// How often each check had something to check. A simulation that met none of these would prove nothing.
struct Counts {
  int attempts = 0;
  int resized = 0;
  int with_several_sources = 0;
  int exact_cpu = 0;
  int exact_memory = 0;
  int tight_memory_bounds = 0;  // from the kernel's marks, and not from the limit
  int partial = 0;
  int unknown = 0;
};

// Invents a job from the seed, lets the real sources and `reconcile` account for it, and returns a sentence
// for each promise that was broken.
std::vector<std::string> broken_promises(std::uint32_t seed, Counts& counts);

}  // namespace jobperf::simulation
