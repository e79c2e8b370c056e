#pragma once

#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace jobperf::store {

struct JournalEntry {
  std::string frame;
  // Set for a record that later ones rely on. A new journal starts with the latest record of each key, in
  // the order of the keys.
  std::string standing_key;
};

// Appends to a journal of its own, which it makes at the first write. Failures throw std::system_error.
class JournalFile {
 public:
  static constexpr double sync_interval_seconds = 10;

  JournalFile(std::string folder, double interval_seconds)
      : folder_(std::move(folder)), interval_seconds_(interval_seconds) {}

  void append(const std::string& name_start, const std::vector<JournalEntry>& entries);
  // When sync() is due, if anything is not on the disk yet.
  std::optional<double> sync_time() const { return sync_time_; }
  // It does not wait. A failure shows at the next call.
  void sync();
  void close();

  const std::string& name() const { return name_; }
  size_t size() const { return size_; }

 private:
  void create(const std::string& name_start);
  void write(const std::string& bytes);

  std::string folder_;
  double interval_seconds_;
  std::string name_;
  os::Fd file_;
  size_t size_ = 0;
  std::optional<double> sync_time_;
  double last_sync_time_ = 0;
  std::future<void> syncing_;
  std::map<std::string, std::string> standing_;
};

}  // namespace jobperf::store
