#include "stacks/code_map.hpp"

#include <sys/sysmacros.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

namespace jobperf::stacks {
namespace {

constexpr size_t most_mappings = 4096;

template <typename Number = std::uint64_t>
Number take_maps_number(std::string_view& line, char separator, int base = 16) {
  const auto text = take_until(line, separator);
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

}  // namespace

// A line is "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH".
std::vector<ListedCode> parse_code_ranges(std::string_view maps) {
  std::vector<ListedCode> code;
  std::uint64_t last_inode = 0;
  std::uint64_t loaded_at = 0;
  while (!maps.empty() && code.size() < most_mappings) {
    auto line = take_until(maps, '\n');
    CodeRange range{.start = take_maps_number(line, '-'), .end = take_maps_number(line, ' ')};
    const bool is_code = contains(take_until(line, ' '), "x");
    range.offset = take_maps_number(line, ' ');
    const auto device_major = take_maps_number<unsigned>(line, ':');
    range.device = makedev(device_major, take_maps_number<unsigned>(line, ' '));
    range.inode = take_maps_number(line, ' ', 10);
    range.path = trim(line);
    if (range.inode != last_inode) loaded_at = range.start - range.offset;
    last_inode = range.inode;
    // The list may change between two reads of it, and then repeat itself.
    const bool repeats = !code.empty() && range.start < code.back().range.end;
    if (is_code && !repeats && range.start < range.end) code.push_back({range, loaded_at});
  }
  return code;
}

CodeMap::CodeMap(CodeFiles& files, int thread) : files_(files) {
  refresh(thread);
}

void CodeMap::add(const CodeRange& range) {
  // What remains of a range that was covered in part is found again by a refresh.
  std::erase_if(mappings_,
                [&](const Mapping& old) { return old.start < range.end && range.start < old.end; });
  if (mappings_.size() >= most_mappings) return;
  const auto next =
      std::ranges::partition_point(mappings_, [&](const Mapping& old) { return old.start < range.start; });
  mappings_.insert(next,
                   {range.start, range.end, range.offset, range.start - range.offset, files_.file_of(range)});
}

void CodeMap::refresh(int thread) {
  constexpr double pause_seconds_a_line = 0.002;  // a line takes about a microsecond
  const double now = os::now();
  if (now < next_refresh_) return;
  const std::string maps = os::read_file("/proc/" + std::to_string(thread) + "/maps").value_or("");
  next_refresh_ = now + pause_seconds_a_line * static_cast<double>(std::ranges::count(maps, '\n'));
  if (maps.empty()) return;  // the last samples of a process that has ended need the old list
  mappings_.clear();
  for (const auto& [range, loaded_at] : parse_code_ranges(maps))
    mappings_.push_back({range.start, range.end, range.offset, loaded_at, files_.file_of(range)});
}

const CodeMap::Mapping* CodeMap::mapping_at(std::uint64_t address) const {
  const auto found =
      std::ranges::partition_point(mappings_, [&](const Mapping& mapping) { return mapping.end <= address; });
  return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

std::optional<CodePlace> CodeMap::find(int thread, std::uint64_t address) {
  const Mapping* mapping = mapping_at(address);
  if (mapping == nullptr) {
    refresh(thread);  // a thread that is not sampled may have loaded a library
    mapping = mapping_at(address);
  }
  if (mapping == nullptr) return std::nullopt;
  if (mapping->file == nullptr) return CodePlace{};
  ElfFile* elf = files_.open(*mapping->file, thread, mapping->loaded_at);
  const auto in_file =
      elf != nullptr ? elf->address_of_code(address - mapping->start + mapping->offset) : std::nullopt;
  return in_file ? CodePlace{mapping->file, elf, *in_file} : CodePlace{mapping->file};
}

}  // namespace jobperf::stacks
