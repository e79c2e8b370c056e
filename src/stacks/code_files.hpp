#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>

#include "stacks/elf_file.hpp"
#include "stacks/sample_ring.hpp"
#include "stacks/symbol_table.hpp"

namespace jobperf::stacks {

struct CodeFile {
  std::string_view path;
  std::string_view name;
  std::uint64_t inode = 0;
  int failed_opens = 0;
  std::unique_ptr<ElfFile> elf;          // once a sample has needed it
  std::unique_ptr<SymbolTable> symbols;  // likewise
};

// The files that processes run code from. Each is read once for all of them.
class CodeFiles {
 public:
  // Null for code made at run time.
  CodeFile* file_of(const CodeRange& range);
  // Opens the file as the thread sees it, whose memory has the file's start at `loaded_at`. Null if that
  // fails.
  ElfFile* open(CodeFile& file, int thread, std::uint64_t loaded_at);
  // Of an open file. Valid until trim_names.
  std::string_view function_at(CodeFile& file, std::uint64_t address);
  void trim_names();

 private:
  ElfCache cache_;
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::string>, CodeFile>
      files_;  // by device, inode and path
  std::map<const SymbolTable::Symbol*, std::string> names_;
};

}  // namespace jobperf::stacks
