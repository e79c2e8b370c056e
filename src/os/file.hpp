#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.hpp"

namespace jobperf::os {

std::optional<std::string> read_file(const std::string& path);
std::optional<std::string> read_link(const std::string& path);
bool exists(const std::string& path);

// The names of the folders in a folder.
std::vector<std::string> list_folders(const std::string& path);

// Makes or empties a file for writing.
Fd create_file(const std::string& path);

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
