#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "fuzz/targets.hpp"
#include "model/text.hpp"
#include "stacks/code_kind.hpp"
#include "stacks/function_name.hpp"
#include "stacks/unwinder.hpp"

namespace jobperf::fuzz {
namespace {

constexpr size_t longest_function_bytes = 200;

// A program, mapped whole. A thread stands at places after its entry, with more of them on its stack.
void read_elf_file(std::string_view input) {
  constexpr std::uint64_t base = 0x400000;
  constexpr int no_thread = 0;
  static const FakeRoot root({});
  const std::string path = put_file(root, "/program", input);
  struct stat status{};
  require(stat(path.c_str(), &status) == 0);
  stacks::CodeFiles files;
  stacks::CodeMap code(files, no_thread);
  code.add({.start = base, .end = base + input.size(), .inode = status.st_ino, .path = path});

  Elf64_Ehdr header{};
  std::copy_n(input.begin(), std::min(input.size(), sizeof header),
              reinterpret_cast<char*>(&header));  // NOLINT(*-reinterpret-cast): a struct from its bytes
  std::array<std::uint64_t, 32> words{};
  for (size_t at = 0; at < words.size(); ++at) words.at(at) = base + header.e_entry + (at * 5);
  std::string stack(sizeof words, '\0');
  std::memcpy(stack.data(), words.data(), sizeof words);

  stacks::Unwinder unwinder(128);
  std::vector<stacks::CodePlace> places;
  for (size_t at = 0; at < words.size(); at += 4) {
    stacks::Snapshot snapshot{.stack = stack};
    snapshot.registers[stacks::program_counter] = words.at(at);
    snapshot.registers[stacks::stack_pointer] = snapshot.registers[stacks::frame_pointer] = 0x7000'0000;
    unwinder.unwind(snapshot, code, no_thread, places);
    require(!places.empty() && places.size() <= 128);
    stacks::follows_system_call(places.front());
    for (const auto& place : places) {
      if (place.elf != nullptr)
        require(files.function_at(*place.file, place.address).size() <= longest_function_bytes);
    }
  }
}

// As the kernel's record of a sample or mapping; as /proc/PID/maps; and as a stack, with "FILE SYMBOL" a
// line.
void read_code_names(std::string_view input) {
  const auto record = stacks::parse_ring_record(input);
  require(record.snapshot.stack.size() + record.range.path.size() <= input.size());

  stacks::CodeFiles files;
  std::uint64_t end = 0;
  for (const auto& [range, loaded_at] : stacks::parse_code_ranges(input)) {
    require(end <= range.start && range.start < range.end);
    end = range.end;
    if (const auto* file = files.file_of(range)) require(!contains(file->name, "/"));
  }

  constexpr size_t longest_symbol_bytes = 1024;  // as ElfFile reads them
  const auto lines = split(input, '\n');
  std::vector<std::string> names;
  names.reserve(lines.size());
  std::vector<stacks::Frame> frames;
  for (auto line : lines) {
    const auto file = take_until(line, ' ');
    frames.push_back({names.emplace_back(stacks::function_name(line.substr(0, longest_symbol_bytes))), file});
    require(names.back().size() <= longest_function_bytes);
  }
  if (!frames.empty())
    require(static_cast<size_t>(stacks::code_of({.frames = frames}).kind) < code_kind_count);
}

}  // namespace

Targets stack_targets() {
  return {{"code-names", read_code_names}, {"elf-file", read_elf_file}};
}

}  // namespace jobperf::fuzz
