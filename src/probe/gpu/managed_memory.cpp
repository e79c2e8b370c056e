#include "probe/gpu/managed_memory.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf::probe {
namespace {

constexpr std::string_view managed_memory_device = "/dev/nvidia-uvm";
constexpr double least_managed_bytes = 64 * mib;

// A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
double managed_bytes_in(std::string_view maps) {
  const auto take_address = [](std::string_view& line, char separator) {
    const auto text = take_until(line, separator);
    std::uint64_t address = 0;
    std::from_chars(text.data(), text.data() + text.size(), address, 16);
    return static_cast<double>(address);
  };
  double bytes = 0;
  for (auto line : split(maps, '\n')) {
    if (!line.ends_with(managed_memory_device)) continue;
    const double start = take_address(line, '-');
    bytes += std::max(0.0, take_address(line, ' ') - start);
  }
  return bytes;
}

}  // namespace

ManagedMemory::ManagedMemory(const std::string& root)
    : procfs_(root),
      has_driver_(os::exists(root + std::string(managed_memory_device))),
      next_look_bytes_(least_managed_bytes) {}

// Lists of mappings are long, so they are read again only once there is a good deal more to explain, or after
// a minute.
double ManagedMemory::bytes(double unexplained_bytes, double time,
                            const std::function<std::vector<int>()>& list_job) {
  constexpr double growth = 1.1;
  constexpr double longest_pause_seconds = 60;
  if (!has_driver_ || unexplained_bytes < least_managed_bytes) return 0;
  if (unexplained_bytes > std::max(allocated_bytes_, next_look_bytes_) || time >= next_look_time_) {
    next_look_time_ = time + longest_pause_seconds;
    next_look_bytes_ = unexplained_bytes * growth;
    allocated_bytes_ = 0;
    for (const int pid : list_job()) allocated_bytes_ += managed_bytes_in(procfs_.file(pid, "maps"));
  }
  return std::min(unexplained_bytes, allocated_bytes_);
}

}  // namespace jobperf::probe
