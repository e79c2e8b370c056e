#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.hpp"

namespace jobperf::os {

std::optional<std::string> read_file(const std::string& path);
std::optional<std::string> read_link(const std::string& path);
bool exists(const std::string& path);
// False for anything but an ordinary file.
bool file_starts_with(const std::string& path, std::string_view start);

// The names of the folders in a folder.
std::vector<std::string> list_folders(const std::string& path);

// Whether it surely has no folders. Quicker than listing one that has many files, as every cgroup has.
bool is_leaf_folder(const std::string& path);

// Of everything in a folder, sorted.
std::vector<std::string> list_names(const std::string& path);

// Absolute, and without symbolic links as far as it exists.
std::string resolve_path(const std::string& path);

inline constexpr unsigned private_file_mode = 0600;
inline constexpr unsigned private_folder_mode = 0700;

// The folder, and those above it that are missing.
void make_private_folders(const std::string& path);

// Makes or empties a file for writing.
Fd create_file(const std::string& path);

// Throws std::runtime_error, in a sentence that names the file.
std::string read_ordinary_file(const std::string& path, size_t largest_bytes);

// A kernel file of one short record, such as a process's stat, in one system call. Empty if it fails.
using RecordBuffer = std::array<char, 2048>;
std::string_view read_record(const Fd& file, RecordBuffer& buffer);
Fd open_to_read(const std::string& path);

// A small kernel file that stays open, so that reading it again is one system call.
class KernelFile {
 public:
  explicit KernelFile(const std::string& path);

  // Empty if the file is missing or gone. Valid until the next read.
  std::string_view read();

 private:
  Fd fd_;
  std::string buffer_;
};

}  // namespace jobperf::os
