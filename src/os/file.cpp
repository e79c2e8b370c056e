#include "os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <memory>
#include <tuple>
#include <utility>

namespace jobperf::os {
namespace {

std::vector<std::string> list_entries(const std::string& path, bool only_folders) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) return names;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if ((!only_folders || entry->d_type == DT_DIR) && name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

}  // namespace

std::optional<std::string> read_file(const std::string& path) {
  const Fd file = open_to_read(path);
  if (!file) return std::nullopt;
  std::string text;
  for (errno = 0; read_some(file.get(), text); errno = 0) {
  }
  return errno == 0 ? std::optional(std::move(text)) : std::nullopt;
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size < 0) return std::nullopt;
  return std::string(target.data(), static_cast<size_t>(size));
}

bool exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

bool file_starts_with(const std::string& path, std::string_view start) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string text;
  read_some(open_to_read(path).get(), text);
  return text.starts_with(start);
}

std::vector<std::string> list_folders(const std::string& path) {
  return list_entries(path, true);
}

bool is_leaf_folder(const std::string& path) {
  constexpr nlink_t own_links = 2;  // each folder inside adds one; file systems that do not count say 1
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_nlink == own_links;
}

std::vector<std::string> list_names(const std::string& path) {
  auto names = list_entries(path, false);
  std::ranges::sort(names);
  return names;
}

std::string resolve_path(const std::string& path) {
  constexpr int most_links = 40;
  std::error_code error;
  auto resolved = std::filesystem::absolute(path, error);
  // weakly_canonical() does not follow a link to a file that does not exist yet, so this loop does.
  for (int links = 0; links < most_links && std::filesystem::is_symlink(resolved, error); ++links) {
    resolved = resolved.parent_path() / read_link(resolved).value_or("");
  }
  const auto canonical = std::filesystem::weakly_canonical(resolved, error);
  return error ? resolved : canonical;
}

void make_private_folders(const std::string& path) {
  if (mkdir(path.c_str(), private_folder_mode) == 0 || errno == EEXIST) return;
  const size_t slash = path.rfind('/');
  if (errno == ENOENT && slash != std::string::npos && slash > 0) {
    make_private_folders(path.substr(0, slash));
    if (mkdir(path.c_str(), private_folder_mode) == 0 || errno == EEXIST) return;
  }
  throw_errno("cannot make the folder " + path);
}

Fd create_file(const std::string& path) {
  constexpr mode_t as_the_umask_allows = 0666;
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, as_the_umask_allows));
  if (!file) throw_errno("cannot write to " + path);
  return file;
}

std::string read_ordinary_file(const std::string& path, size_t largest_bytes) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw_errno("cannot read " + path);
  if (!S_ISREG(status.st_mode)) throw std::runtime_error(path + " is not an ordinary file.");
  if (std::cmp_greater(status.st_size, largest_bytes))
    throw std::runtime_error(path + " is larger than " + std::to_string(largest_bytes >> 20U) + " MiB.");
  auto text = read_file(path);
  if (!text) throw_errno("cannot read " + path);
  return std::move(*text);
}

std::string_view read_record(const Fd& file, RecordBuffer& buffer) {
  const ssize_t size = file ? pread(file.get(), buffer.data(), buffer.size(), 0) : 0;
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

Fd open_to_read(const std::string& path) {
  return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

KernelFile::KernelFile(const std::string& path) : fd_(open_to_read(path)), buffer_(256, '\0') {}

std::string_view KernelFile::read() {
  while (fd_) {
    const ssize_t size = pread(fd_.get(), buffer_.data(), buffer_.size(), 0);
    if (size < 0) break;
    if (static_cast<size_t>(size) < buffer_.size()) return {buffer_.data(), static_cast<size_t>(size)};
    buffer_.resize(buffer_.size() * 4);
  }
  return {};
}

}  // namespace jobperf::os
