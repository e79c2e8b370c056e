#include "probe/mapped_files.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "model/text.hpp"

namespace jobperf::probe {
namespace {

double mapped_bytes_of(const Procfs& procfs, int pid) {
  return procfs.memory(pid).value_or(ProcessMemory{}).mapped_file_bytes;
}

std::uint64_t address_in(std::string_view text) {
  constexpr int hexadecimal = 16;
  std::uint64_t address = 0;
  std::from_chars(text.data(), text.data() + text.size(), address, hexadecimal);
  return address;
}

// A line of /proc/PID/maps is "START-END PERMISSIONS OFFSET DEVICE INODE PATH".
std::string largest_mapped_file(const Procfs& procfs, int pid) {
  const std::string maps = procfs.file(pid, "maps");
  std::pair<std::uint64_t, std::string_view> largest;
  for (auto line : split(maps, '\n')) {
    const std::uint64_t start = address_in(take_until(line, '-'));
    const std::uint64_t end = address_in(take_until(line, ' '));
    const auto path = line.substr(std::min(line.find('/'), line.size()));
    const bool is_memory =
        path.empty() || path.starts_with("/dev/") || path.starts_with("/SYSV") || path.starts_with("/memfd:");
    if (!is_memory) largest = std::max(largest, std::pair(end - start, path));
  }
  return std::string(largest.second);
}

}  // namespace

void MappedFiles::find(const Procfs& procfs, const std::vector<ProcessStat>& processes) {
  constexpr double smallest_process_bytes = 16 * mib;
  const auto before = std::exchange(mappers_, {});
  for (const auto& process : processes) {
    if (process.resident_bytes < smallest_process_bytes) continue;
    mappers_[process.pid].bytes = mapped_bytes_of(procfs, process.pid);
  }
  std::map<std::string, std::pair<double, int>> by_file;
  for (auto& [pid, mapper] : mappers_) {
    // A process's list of mappings is long, so it is read again only once it has mapped much more.
    const auto known = before.find(pid);
    if (known != before.end() && mapper.bytes < known->second.bytes_when_named * 1.25) {
      mapper.largest_file = known->second.largest_file;
      mapper.bytes_when_named = known->second.bytes_when_named;
    } else if (mappers_.size() > 1 && mapper.bytes >= smallest_process_bytes) {
      mapper.largest_file = largest_mapped_file(procfs, pid);
      mapper.bytes_when_named = mapper.bytes;
    }
    auto& most = by_file[mapper.largest_file];
    most = std::max(most, {mapper.bytes, pid});
  }
  large_mappers_.clear();
  small_bytes_ = 0;
  for (const auto& [file, most] : by_file) {
    if (most.first >= least_mapped_data_bytes) {
      large_mappers_.push_back(most.second);
    } else {
      small_bytes_ += most.first;
    }
  }
}

double MappedFiles::bytes(const Procfs& procfs) const {
  double bytes = 0;
  for (const int pid : large_mappers_) bytes += mapped_bytes_of(procfs, pid);
  // Beside large files, a little more is the same libraries again.
  return small_bytes_ < least_mapped_data_bytes ? std::max(bytes, small_bytes_) : bytes + small_bytes_;
}

}  // namespace jobperf::probe
