#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "stacks/code_files.hpp"
#include "stacks/sample_ring.hpp"

namespace jobperf::stacks {

struct CodePlace {
  CodeFile* file = nullptr;   // null for code made at run time
  ElfFile* elf = nullptr;     // null if the file cannot be read
  std::uint64_t address = 0;  // in `elf`
};

struct ListedCode {
  CodeRange range;
  std::uint64_t loaded_at = 0;  // where the file's start is
};

// The first 4,096 ranges of code in the text of /proc/PID/maps, by address. Their paths point into the text.
std::vector<ListedCode> parse_code_ranges(std::string_view maps);

// Where one process has its code. Each call names a thread of it, since /proc shows nothing under a first
// thread that has ended.
class CodeMap {
 public:
  CodeMap(CodeFiles& files, int thread);

  void add(const CodeRange& range);
  void clear() { mappings_.clear(); }
  // Reads the kernel's list again, unless that was done too lately for its length.
  void refresh(int thread);
  // Empty if there is no code at the address.
  std::optional<CodePlace> find(int thread, std::uint64_t address);

 private:
  struct Mapping {
    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t offset;
    std::uint64_t loaded_at;  // where the file's start is
    CodeFile* file;
  };

  const Mapping* mapping_at(std::uint64_t address) const;

  CodeFiles& files_;
  std::vector<Mapping> mappings_;  // by address
  double next_refresh_ = 0;
};

}  // namespace jobperf::stacks
