#include <fmt/core.h>
#include <gtest/gtest.h>

#include "os/file.hpp"
#include "stacks/code_map.hpp"
#include "support/fake_root.hpp"

namespace jobperf::stacks {
namespace {

template <class Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};  // NOLINT(*-reinterpret-cast)
}

// Its symbol table is the section of that number. It has one function, at 100, and claims to have `entries`.
std::string elf_with(size_t table_section, std::uint64_t entries, const std::string& name) {
  const std::uint64_t names_position = sizeof(Elf64_Ehdr) + ((table_section + 1) * sizeof(Elf64_Shdr));
  const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                          .e_shoff = sizeof(Elf64_Ehdr),
                          .e_shnum = static_cast<Elf64_Half>(table_section + 1)};
  const Elf64_Shdr names{.sh_type = SHT_STRTAB, .sh_offset = names_position};
  const Elf64_Shdr table{.sh_type = SHT_SYMTAB,
                         .sh_offset = names_position + name.size() + 1,
                         .sh_size = entries * sizeof(Elf64_Sym)};
  const Elf64_Sym function{.st_info = STT_FUNC, .st_shndx = 1, .st_value = 100, .st_size = 10};
  return bytes_of(header) + bytes_of(names) + std::string((table_section - 1) * sizeof(Elf64_Shdr), '\0') +
         bytes_of(table) + name + '\0' + bytes_of(function) + std::string(2048 * sizeof(Elf64_Sym), '\0');
}

std::string function_in(const std::string& bytes) {
  const FakeRoot root(FakeRoot::Files{{"/program", bytes}});
  ElfCache cache;
  ElfFile file(cache, os::open_to_read(root.path() + "/program"));
  const SymbolTable symbols(file, cache);
  const auto* symbol = symbols.find(105);
  return symbol == nullptr ? "" : symbols.name_of(*symbol);
}

TEST(StackLimits, OnlyTheFirst1024SectionsAreRead) {
  EXPECT_EQ(function_in(elf_with(1023, 1, "solve")), "solve");
  EXPECT_EQ(function_in(elf_with(1024, 1, "solve")), "");
}

TEST(StackLimits, ASymbolTableThatClaimsToBeEndlessIsReadOnlyAtItsStart) {
  EXPECT_EQ(function_in(elf_with(1, std::uint64_t{1} << 58, "solve")), "solve");
}

TEST(StackLimits, ASymbolIsCutAt1024Bytes) {
  EXPECT_EQ(function_in(elf_with(1, 1, std::string(5000, 'a'))), std::string(1024, 'a'));
}

TEST(StackLimits, OnlyTheFirst4096RangesOfCodeAreKept) {
  std::string maps;
  for (int page = 1; page <= 5000; ++page)
    maps += fmt::format("{:x}000-{:x}000 r-xp 00000000 08:01 9 /lib/a.so\n", page, page + 1);
  const auto code = parse_code_ranges(maps);
  ASSERT_EQ(code.size(), 4096);
  EXPECT_EQ(code.back().range.start, 4096 * 0x1000);
}

}  // namespace
}  // namespace jobperf::stacks
