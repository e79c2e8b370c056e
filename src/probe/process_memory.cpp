#include "probe/process_memory.hpp"

#include <algorithm>
#include <utility>

#include "model/units.hpp"

namespace jobperf::probe {
namespace {

// Dividing shared pages among processes makes the kernel walk them. That is not worth it for a small process,
// and would stall a large one.
constexpr double smallest_sharer_bytes = 1 * mib;
constexpr double largest_walked_bytes = 1 * gib;

}  // namespace

void ProcessMemoryMeter::measure(const Procfs& procfs, const std::vector<int>& pids, Sample& sample) {
  std::vector<std::pair<int, ProcessMemory>> processes;
  for (const int pid : pids) {
    if (const auto memory = procfs.memory(pid)) processes.emplace_back(pid, *memory);
  }
  const auto may_share = [](const auto& process) {
    return process.second.held_bytes >= smallest_sharer_bytes;
  };
  const bool any_sharing = std::ranges::count_if(processes, may_share) > 1;

  double held = 0;
  double swap = 0;
  double high_waters = 0;
  double overlap = 0;
  std::vector<std::pair<int, double>> sharers;
  for (const auto& process : processes) {
    const auto& [pid, memory] = process;
    const double share = memory.held_bytes;
    const bool is_small = share + memory.mapped_file_bytes <= largest_walked_bytes;
    const bool is_divided = any_sharing && may_share(process) && is_small;
    if (is_divided)
      sharers.emplace_back(pid, std::min(share, procfs.proportional_bytes(pid).value_or(share)));
    if (any_sharing && !is_small && procfs.stat(pid).value_or(ProcessStat{}).is_forked_copy) overlap += share;
    if (!is_divided) held += share;
    swap += memory.swap_bytes;
    high_waters += memory.high_water_bytes;
    largest_mapped_bytes_ = std::max(largest_mapped_bytes_, memory.mapped_file_bytes);
  }
  // If a process has ended meanwhile, those read after it were given its pages, so it must not count too.
  for (const auto& [pid, share] : sharers)
    held += std::min(share, procfs.memory(pid).value_or(ProcessMemory{}).held_bytes);
  for (const auto& [pid, memory] : processes) note_high_water(memory.high_water_bytes);

  peak_bytes_ = std::max(peak_bytes_, held);
  upper_bytes_ = std::max({upper_bytes_, high_waters, peak_bytes_});
  sample.values[Metric::memory] = held;
  sample.values[Metric::memory_overlap] = overlap;
  sample.values[Metric::swap] = swap;
  sample.values[Metric::memory_peak] = peak_bytes_;
  sample.values[Metric::memory_peak_upper] = upper_bytes_;
}

void ProcessMemoryMeter::note_high_water(double bytes) {
  upper_bytes_ = std::max(upper_bytes_, bytes);
  // The mark includes mapped files, so it reveals a spike only where those are a small part of it.
  if (largest_mapped_bytes_ < bytes / 10) peak_bytes_ = std::max(peak_bytes_, bytes - largest_mapped_bytes_);
}

}  // namespace jobperf::probe
