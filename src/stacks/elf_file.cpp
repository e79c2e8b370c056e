#include "stacks/elf_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

namespace jobperf::stacks {
namespace {

constexpr size_t most_elf_headers = 1024;  // of each kind
// The unwinder reads an index that we have built as if the file had it here.
constexpr std::uint64_t built_index_address = std::uint64_t{1} << (ElfFile::address_bits - 1);

}  // namespace

void ElfFile::copy(std::uint64_t position, void* to, size_t bytes) {
  constexpr size_t block_bytes = sizeof(ElfCache::Block::bytes);
  for (size_t done = 0; done < bytes;) {
    const std::uint64_t number = (position + done) / block_bytes;
    const size_t within = (position + done) % block_bytes;
    auto& block = cache_.blocks[(number + id_ * 97) % cache_.blocks.size()];
    if (!block) block = std::make_unique<ElfCache::Block>();
    if (block->file != id_ || block->number != number) {
      block->file = id_;
      block->number = number;
      const auto got =
          pread(fd_.get(), block->bytes.data(), block_bytes, static_cast<off_t>(number * block_bytes));
      std::fill(block->bytes.begin() + std::max<ssize_t>(got, 0), block->bytes.end(), '\0');
    }
    const size_t part = std::min(bytes - done, block_bytes - within);
    std::memcpy(static_cast<char*>(to) + done, &block->bytes[within], part);
    done += part;
  }
}

template <typename Value>
Value ElfFile::read(std::uint64_t position) {
  Value value{};
  copy(position, &value, sizeof value);
  return value;
}

ElfFile::ElfFile(ElfCache& cache, os::Fd fd, std::uint64_t loaded_at)
    : cache_(cache), fd_(std::move(fd)), loaded_at_(loaded_at), id_(++cache.files) {
  const auto header = read<Elf64_Ehdr>(loaded_at);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) return;
  header_ = header;
  for (size_t i = 0; i < std::min<size_t>(header.e_phnum, most_elf_headers); ++i) {
    const auto segment = read<Elf64_Phdr>(loaded_at + header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type == PT_LOAD && segments_.size() < 32) segments_.push_back(segment);
    if (segment.p_type == PT_DYNAMIC) dynamic_ = segment;
    if (segment.p_type == PT_GNU_EH_FRAME) frame_header_ = segment;
  }
}

std::optional<std::uint64_t> ElfFile::address_of_code(std::uint64_t offset) const {
  for (const auto& segment : segments_) {
    if (offset - segment.p_offset >= segment.p_filesz) continue;
    const std::uint64_t address = segment.p_vaddr + (offset - segment.p_offset);
    if (address < built_index_address) return address;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> ElfFile::position_of(std::uint64_t address) const {
  for (const auto& segment : segments_) {
    // The unwinder reads aligned words, and one of them may begin before the segment.
    const std::uint64_t lead = segment.p_vaddr % sizeof(std::uint64_t);
    if (address - (segment.p_vaddr - lead) >= segment.p_filesz + lead) continue;
    if (loaded_at_ != 0) return loaded_at_ + (address - lowest_address());
    return segment.p_offset + (address - segment.p_vaddr);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> ElfFile::word_at(std::uint64_t address) {
  const std::uint64_t entry = (address - built_index_address) / sizeof(std::uint64_t);
  if (entry < built_index_.size()) return built_index_[entry];
  const auto position = position_of(address);
  return position ? std::optional(read<std::uint64_t>(*position)) : std::nullopt;
}

std::vector<Elf64_Shdr> ElfFile::sections() {
  if (loaded_at_ != 0) return {};  // they are not loaded
  std::vector<Elf64_Shdr> all(std::min<size_t>(header_.e_shnum, most_elf_headers));
  copy(header_.e_shoff, all.data(), all.size() * sizeof(Elf64_Shdr));
  return all;
}

const ElfFile::FrameIndex& ElfFile::frame_index() {
  if (frame_index_) return *frame_index_;
  struct Header {
    std::uint8_t version, pointer_encoding, count_encoding, table_encoding;
    std::uint32_t pointer, count;
  };
  const auto position = frame_header_.p_filesz > 0 ? position_of(frame_header_.p_vaddr) : std::nullopt;
  const auto header = position ? read<Header>(*position) : Header{};
  // All linkers write these encodings, in which each field has 32 bits.
  if (header.version == 1 && (header.pointer_encoding & 7) == 3 && header.count_encoding == 3 &&
      header.table_encoding == 0x3b) {
    return frame_index_.emplace(
        FrameIndex{frame_header_.p_vaddr + sizeof header, frame_header_.p_vaddr, header.count});
  }
  return frame_index_.emplace(build_frame_index());
}

// GCC links a static program without the index. Its entries are taken to give their functions' addresses in
// 32 bits, relative to the field, as compilers do. The unwinder checks the entry that it is led to.
ElfFile::FrameIndex ElfFile::build_frame_index() {
  const auto all = sections();
  if (header_.e_shstrndx >= all.size()) return {};
  const auto frames = std::ranges::find_if(all, [&](const Elf64_Shdr& section) {
    return read_name(all[header_.e_shstrndx].sh_offset + section.sh_name) == ".eh_frame";
  });
  if (frames == all.end()) return {};
  struct Entry {
    std::uint32_t length, common_entry, function;
  };
  const size_t room = cache_.room_for(sizeof(std::uint64_t)) / 2;
  std::uint64_t at = 0;
  for (size_t seen = 0; seen < room && at < frames->sh_size; ++seen) {
    const auto entry = read<Entry>(frames->sh_offset + at);
    if (entry.length == 0) break;
    const auto function = static_cast<std::uint32_t>(at + offsetof(Entry, function) + entry.function);
    if (entry.common_entry != 0) built_index_.push_back(at << 32 | function);
    at += sizeof entry.length + entry.length;
  }
  std::ranges::sort(built_index_, [](auto a, auto b) {
    return static_cast<std::int32_t>(a) < static_cast<std::int32_t>(b);
  });
  cache_.spare_bytes -= built_index_.size() * sizeof(std::uint64_t);
  return {built_index_address, frames->sh_addr, built_index_.size()};
}

ElfFile::SymbolPlace ElfFile::symbol_place() {
  const auto all = sections();
  for (const auto& section : all) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= all.size()) continue;
    return {section.sh_offset, section.sh_size / sizeof(Elf64_Sym), all[section.sh_link].sh_offset};
  }
  return dynamic_symbol_place();
}

// As the loader finds them, which needs no sections.
ElfFile::SymbolPlace ElfFile::dynamic_symbol_place() {
  const auto start = dynamic_.p_filesz > 0 ? position_of(dynamic_.p_vaddr) : std::nullopt;
  std::uint64_t symbols = 0;
  std::uint64_t names = 0;
  std::vector<std::uint64_t> tables;
  for (size_t i = 0; start && i < most_elf_headers; ++i) {
    const auto entry = read<Elf64_Dyn>(*start + i * sizeof(Elf64_Dyn));
    const auto tag = entry.d_tag;
    if (tag == DT_NULL) break;
    // In memory, the loader has relocated some of the addresses.
    const bool is_relocated = loaded_at_ != 0 && entry.d_un.d_ptr >= loaded_at_;
    const std::uint64_t position =
        is_relocated ? entry.d_un.d_ptr : position_of(entry.d_un.d_ptr).value_or(0);
    if (tag == DT_SYMTAB) symbols = position;
    if (tag == DT_STRTAB) names = position;
    if (tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM || tag == DT_VERDEF ||
        tag == DT_VERNEED || tag == DT_RELA) {
      tables.push_back(position);
    }
  }
  // No entry gives their number, but they end where the next table begins.
  std::ranges::sort(tables);
  const auto next = std::ranges::upper_bound(tables, symbols);
  if (symbols == 0 || names == 0 || next == tables.end()) return {};
  return {symbols, (*next - symbols) / sizeof(Elf64_Sym), names};
}

std::vector<Elf64_Sym> ElfFile::read_symbols(std::uint64_t position, size_t count) const {
  std::vector<Elf64_Sym> symbols(count);
  const size_t bytes = count * sizeof(Elf64_Sym);
  if (std::cmp_not_equal(pread(fd_.get(), symbols.data(), bytes, static_cast<off_t>(position)), bytes))
    return {};
  return symbols;
}

std::string ElfFile::read_name(std::uint64_t position) {
  constexpr size_t longest_bytes = 1024;  // the demangler refuses more
  std::string name;
  while (name.size() < longest_bytes) {
    const auto part = read<std::array<char, 64>>(position + name.size());
    const size_t length = strnlen(part.data(), part.size());
    name.append(part.data(), length);
    if (length < part.size()) break;
  }
  return name;
}

}  // namespace jobperf::stacks
