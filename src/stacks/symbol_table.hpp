#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stacks/elf_file.hpp"

namespace jobperf::stacks {

// Where a file's functions lie. Their names, which take ten times the room, stay in the file.
class SymbolTable {
 public:
  struct Symbol {
    std::uint32_t start;  // from the file's lowest address
    std::uint32_t size;
    std::uint32_t name;
  };

  SymbolTable(ElfFile& file, ElfCache& cache);

  // Null unless a symbol covers the address.
  const Symbol* find(std::uint64_t address) const;
  // The plainest of the names of a symbol that `find` gave, as the file spells it.
  std::string name_of(const Symbol& symbol) const;

 private:
  ElfFile& file_;
  std::uint64_t names_position_ = 0;
  std::vector<Symbol> symbols_;  // by start
};

}  // namespace jobperf::stacks
