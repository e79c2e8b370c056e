#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.hpp"

namespace jobperf::os {

// Empty, with errno set, unless all of it could be read.
std::optional<std::string> read_file(const std::string& path);
std::optional<std::string> read_link(const std::string& path);
bool exists(const std::string& path);
// False for anything but an ordinary file.
bool file_starts_with(const std::string& path, std::string_view start);

// The names of the folders in a folder.
std::vector<std::string> list_folders(const std::string& path);

// True only if the folder has no subfolders. It is quicker than listing the many files of a cgroup.
bool is_leaf_folder(const std::string& path);

// The names of everything in a folder, sorted.
std::vector<std::string> list_names(const std::string& path);

// The absolute path, with symbolic links resolved in the part of it that exists.
std::string resolve_path(const std::string& path);

inline constexpr unsigned private_file_mode = 0600;
inline constexpr unsigned private_folder_mode = 0700;

// Makes the folder and any missing parents.
void make_private_folders(const std::string& path);

// Makes or empties a file for writing.
Fd create_file(const std::string& path);

// Throws std::runtime_error, in a sentence that names the file.
std::string read_ordinary_file(const std::string& path, size_t largest_bytes);

// Reads a short kernel file, such as /proc/PID/stat, in one system call. Empty if that fails.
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
