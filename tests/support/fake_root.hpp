#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>

namespace jobperf {

// A temporary file tree that stands in for /proc and /sys, for kernels and layouts that are not at hand.
class FakeRoot {
 public:
  using Files = std::map<std::string, std::string>;

  explicit FakeRoot(const Files& files) : path_(std::filesystem::temp_directory_path() / "jobperf-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
    write(files);
  }
  FakeRoot(const FakeRoot&) = delete;
  FakeRoot& operator=(const FakeRoot&) = delete;
  ~FakeRoot() { std::filesystem::remove_all(path_); }

  void write(const Files& files) const {
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories(std::filesystem::path(path_ + name).parent_path());
      std::ofstream(path_ + name) << text;
    }
  }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace jobperf
