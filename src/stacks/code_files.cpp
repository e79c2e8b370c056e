#include "stacks/code_files.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "os/file.hpp"
#include "stacks/function_name.hpp"

namespace jobperf::stacks {
namespace {

constexpr std::string_view vdso_name = "[vdso]";

// The path may by now lead to another file, or to a pipe or a device, which must not even be opened.
os::Fd open_same_file(const std::string& path, std::uint64_t inode) {
  const os::Fd place(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!place || fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  // An overlay puts its layer's number in the high bits, which a list of mappings may lack.
  if (static_cast<std::uint32_t>(status.st_ino) != static_cast<std::uint32_t>(inode)) return {};
  return os::Fd(
      open(("/proc/self/fd/" + std::to_string(place.get())).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::unique_ptr<ElfFile> open_elf(ElfCache& cache, const CodeFile& file, int thread,
                                  std::uint64_t loaded_at) {
  const std::string process = "/proc/" + std::to_string(thread);
  const std::string path(file.path);
  // The vDSO is the same in every process, and our own memory is not barred by Yama.
  const bool is_vdso = path == vdso_name;
  if (!is_vdso) {
    auto fd = open_same_file(process + "/root" + path, file.inode);
    if (!fd) fd = open_same_file(path, file.inode);  // the process may have ended
    if (!fd) fd = open_same_file(process + "/exe", file.inode);
    if (fd) return std::make_unique<ElfFile>(cache, std::move(fd));
  }
  auto memory = os::open_to_read(is_vdso ? "/proc/self/mem" : process + "/mem");
  if (!memory) return nullptr;
  return std::make_unique<ElfFile>(cache, std::move(memory),
                                   is_vdso ? getauxval(AT_SYSINFO_EHDR) : loaded_at);
}

}  // namespace

CodeFile* CodeFiles::file_of(const CodeRange& range) {
  constexpr size_t most_files = 8192;
  constexpr std::string_view deleted = " (deleted)";
  auto path = range.path;
  if (path.ends_with(deleted)) path.remove_suffix(deleted.size());
  const bool is_memory = range.inode == 0 || !path.starts_with('/') || path.starts_with("/memfd:") ||
                         path.starts_with("/SYSV") || path == "/dev/zero" || path == "/anon_hugepage";
  if (is_memory && path != vdso_name) return nullptr;
  const std::tuple key(range.device, range.inode, std::string(path));
  if (files_.size() >= most_files && !files_.contains(key)) return nullptr;
  auto& [kept_key, file] = *files_.try_emplace(key).first;
  file.path = std::get<std::string>(kept_key);
  file.name = file.path.substr(file.path.rfind('/') + 1);
  file.inode = range.inode;
  return &file;
}

ElfFile* CodeFiles::open(CodeFile& file, int thread, std::uint64_t loaded_at) {
  constexpr int most_failures = 8;  // another process may still have what one that ended had
  constexpr size_t most_open_files = 256;
  if (!file.elf && file.failed_opens < most_failures && cache_.files < most_open_files) {
    file.elf = open_elf(cache_, file, thread, loaded_at);
    if (!file.elf) ++file.failed_opens;
  }
  return file.elf.get();
}

std::string_view CodeFiles::function_at(CodeFile& file, std::uint64_t address) {
  if (!file.symbols) file.symbols = std::make_unique<SymbolTable>(*file.elf, cache_);
  const auto* symbol = file.symbols->find(address);
  if (symbol == nullptr) return {};
  const auto [known, is_new] = names_.try_emplace(symbol);
  if (is_new) known->second = function_name(file.symbols->name_of(*symbol));
  return known->second;
}

void CodeFiles::trim_names() {
  constexpr size_t most_names = 4096;
  if (names_.size() > most_names) names_.clear();
}

}  // namespace jobperf::stacks
