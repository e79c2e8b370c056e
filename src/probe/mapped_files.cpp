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
  std::vector<std::pair<double, int>> mappers;
  code_bytes_ = 0;
  for (const auto& process : processes) {
    if (process.resident_bytes < smallest_process_bytes) continue;
    const double bytes = mapped_bytes_of(procfs, process.pid);
    if (bytes >= least_mapped_data_bytes) {
      mappers.emplace_back(bytes, process.pid);
    } else {
      code_bytes_ = std::max(code_bytes_, bytes);
    }
  }
  std::map<std::string, std::pair<double, int>> by_file;
  for (const auto& mapper : mappers) {
    auto& most = by_file[mappers.size() > 1 ? largest_mapped_file(procfs, mapper.second) : ""];
    most = std::max(most, mapper);
  }
  mappers_.clear();
  for (const auto& [file, mapper] : by_file) mappers_.push_back(mapper.second);
}

double MappedFiles::bytes(const Procfs& procfs) const {
  double bytes = 0;
  for (const int pid : mappers_) bytes += mapped_bytes_of(procfs, pid);
  return std::max(bytes, code_bytes_);
}

}  // namespace jobperf::probe
