#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace jobperf::stacks {

// What all files share, so that their memory is bounded together.
struct ElfCache {
  struct Block {
    std::uint64_t file = 0;
    std::uint64_t number = 0;
    std::array<char, 4096> bytes{};
  };
  std::array<std::unique_ptr<Block>, 509> blocks;
  std::uint64_t files = 0;
  size_t spare_bytes = size_t{6} << 20;  // for tables of symbols and of frames

  // How many entries one table may have. It leaves room for the files that come later.
  size_t room_for(size_t entry_bytes) const { return spare_bytes * 2 / 3 / entry_bytes; }
};

// A program or library, which may be damaged, or be cut short while it is read. Addresses are those of its
// own headers, wherever a process has loaded it. A position is where the descriptor has something.
class ElfFile {
 public:
  // A sorted table of pairs of 32-bit offsets from `base`: of a function, and of its entry in .eh_frame.
  struct FrameIndex {
    std::uint64_t address = 0;
    std::uint64_t base = 0;
    std::uint64_t entries = 0;
  };
  struct SymbolPlace {
    std::uint64_t position = 0;
    std::uint64_t entries = 0;
    std::uint64_t names_position = 0;
  };
  static constexpr int address_bits = 48;

  // With `loaded_at`, the descriptor is a process's memory, which has the ELF header there.
  ElfFile(ElfCache& cache, os::Fd fd, std::uint64_t loaded_at = 0);

  std::uint64_t id() const { return id_; }  // from 1
  std::uint64_t lowest_address() const { return segments_.empty() ? 0 : segments_.front().p_vaddr; }
  std::optional<std::uint64_t> address_of_code(std::uint64_t offset) const;
  std::optional<std::uint64_t> word_at(std::uint64_t address);
  const FrameIndex& frame_index();

  // Of .symtab, or else of the dynamic symbols.
  SymbolPlace symbol_place();
  // It passes the cache by, and gives nothing unless all could be read.
  std::vector<Elf64_Sym> read_symbols(std::uint64_t position, size_t count) const;
  std::string read_name(std::uint64_t position);

 private:
  // What cannot be read is zero.
  void copy(std::uint64_t position, void* to, size_t bytes);
  template <typename Value>
  Value read(std::uint64_t position);
  std::optional<std::uint64_t> position_of(std::uint64_t address) const;
  std::vector<Elf64_Shdr> sections();
  SymbolPlace dynamic_symbol_place();
  FrameIndex build_frame_index();

  ElfCache& cache_;
  os::Fd fd_;
  std::uint64_t loaded_at_;
  std::uint64_t id_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;  // those that are loaded
  Elf64_Phdr dynamic_{};
  Elf64_Phdr frame_header_{};
  std::optional<FrameIndex> frame_index_;
  std::vector<std::uint64_t> built_index_;
};

}  // namespace jobperf::stacks
