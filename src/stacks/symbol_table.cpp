#include "stacks/symbol_table.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>

namespace jobperf::stacks {
namespace {

constexpr size_t most_aliases = 32;

// The least is the public name: "read" before "__read", and "MPI_Recv" before "PMPI_Recv".
auto plainness(std::string_view name) {
  return std::tuple(name.find_first_not_of('_'), name.substr(0, name.find('@')).size(), name);
}

}  // namespace

SymbolTable::SymbolTable(ElfFile& file, ElfCache& cache) : file_(file) {
  constexpr std::uint64_t most_entries = 4'000'000;
  constexpr std::uint64_t entries_a_read = 2048;
  const auto place = file.symbol_place();
  names_position_ = place.names_position;
  const size_t room = std::min(cache.room_for(sizeof(Symbol)), place.entries);
  symbols_.reserve(room);
  // From the end, where the global symbols are, in case there is no room for all.
  for (auto left = std::min(place.entries, most_entries); left > 0 && symbols_.size() < room;) {
    const auto count = std::min(left, entries_a_read);
    left -= count;
    for (const auto& entry : file.read_symbols(place.position + left * sizeof(Elf64_Sym), count)) {
      const std::uint64_t start = entry.st_value - file.lowest_address();
      const bool is_function = ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF;
      if (!is_function || entry.st_size == 0 || (start | entry.st_size) > UINT32_MAX ||
          symbols_.size() == room)
        continue;
      symbols_.push_back(
          {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(entry.st_size), entry.st_name});
    }
  }
  std::ranges::sort(symbols_, [](const Symbol& a, const Symbol& b) { return a.start < b.start; });
  cache.spare_bytes -= symbols_.size() * sizeof(Symbol);
}

const SymbolTable::Symbol* SymbolTable::find(std::uint64_t address) const {
  const std::uint64_t wanted = address - file_.lowest_address();
  auto next = std::ranges::partition_point(symbols_, [&](const Symbol& s) { return s.start <= wanted; });
  // The nearest may be a shorter one within the function.
  for (size_t tried = 0; tried < most_aliases && next != symbols_.begin(); ++tried) {
    --next;
    if (wanted - next->start < next->size) return &*next;
  }
  return nullptr;
}

std::string SymbolTable::name_of(const Symbol& symbol) const {
  const auto last = static_cast<size_t>(&symbol - symbols_.data());
  std::string best;
  for (size_t back = 0; back <= std::min(last, most_aliases) && symbols_[last - back].start == symbol.start;
       ++back) {
    if (symbols_[last - back].size < symbol.size) continue;
    const std::string name = file_.read_name(names_position_ + symbols_[last - back].name);
    if (plainness(name) < plainness(best)) best = name;
  }
  return best;
}

}  // namespace jobperf::stacks
