#pragma once

#include <functional>
#include <memory>
#include <string>

namespace jobperf::store {

// SQLite's usual files, with three changes. Nothing is written once `may_write` says no, so a process that
// wakes up after its lock was taken from it does no harm. And fcntl locks, which keep other programs out
// where they work, are done without where they fail. With a spare folder, the rollback file is kept there,
// as rollback_file.hpp describes.
class FencedFiles {
 public:
  explicit FencedFiles(std::function<bool()> may_write, std::string spare_folder = "");
  FencedFiles(const FencedFiles&) = delete;
  FencedFiles& operator=(const FencedFiles&) = delete;
  ~FencedFiles();

  const char* vfs_name() const;

  struct Vfs;

 private:
  std::unique_ptr<Vfs> vfs_;
};

}  // namespace jobperf::store
