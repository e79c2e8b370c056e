#pragma once

#include <functional>
#include <memory>

namespace jobperf::store {

// SQLite's usual files, with two changes. Nothing is written once `may_write` says no, so a process that
// wakes up after its lock was taken from it does no harm. And fcntl locks, which keep other programs out
// where they work, are done without where they fail.
class FencedFiles {
 public:
  explicit FencedFiles(std::function<bool()> may_write);
  FencedFiles(const FencedFiles&) = delete;
  FencedFiles& operator=(const FencedFiles&) = delete;
  ~FencedFiles();

  const char* vfs_name() const;

  struct Vfs;

 private:
  std::unique_ptr<Vfs> vfs_;
};

}  // namespace jobperf::store
