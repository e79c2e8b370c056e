// A CPU-bound job: always the same arithmetic on 256 KiB, so that whatever empties its cache costs it too.
// It prints the seconds that this took, and the CPU seconds that it was given.
#include <chrono>
#include <cstdint>
#include <ctime>
#include <iostream>
#include <vector>

int main() {
  constexpr std::uint64_t steps = 1'200'000'000;
  constexpr unsigned index_bits = 15;
  std::vector<std::uint64_t> table(size_t{1} << index_bits, 1);
  std::uint64_t state = 1;
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  for (std::uint64_t step = 0; step < steps; ++step) {
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    table[state >> (64 - index_bits)] += state;
  }
  const auto cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::cout << std::fixed << seconds.count() << ' ' << cpu_seconds << '\n';
  return table.front() == 0 ? 1 : 0;  // or the compiler would leave the work out
}
