#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <thread>

#include "os/fd.hpp"

namespace jobperf::store {

// Excludes other processes on any host without fcntl locks, which a shared file system may only pretend to
// take. The lock is a folder with one file in it, named after its holder, who keeps touching it. A
// full disk has no block for a folder, so there it is a second name of an empty file with the holder's name.
class SharedLock {
 public:
  struct Timing {
    double patience_seconds = 0;
    double stale_seconds = 20;  // without a touch, after which others take the lock
  };

  static constexpr double longest_pause_seconds = 0.25;  // between the tries of one who waits

  // Throws StoreError: busy, or unwritable.
  SharedLock(const std::string& database_path, const Timing& timing);
  SharedLock(const SharedLock&) = delete;
  SharedLock& operator=(const SharedLock&) = delete;
  ~SharedLock();

  // Turns false permanently once the lock has gone untouched for so long that others may soon take it.
  bool is_held() const;
  // Whether anyone has asked for it since it was taken.
  bool is_waited_for() const;

  // Removes what was left by processes that were killed while they tried to take the lock.
  static void sweep(const std::string& database_path);

 private:
  bool try_to_take();
  bool try_to_take_without_room();
  bool is_abandoned(const std::string& file, const std::string& holder) const;
  bool clear_if_abandoned() const;
  bool clear_file_if_abandoned() const;
  void keep_touching();

  std::string database_path_;
  std::string folder_;
  std::string token_;
  std::string touched_path_;
  bool is_file_ = false;
  std::optional<double> folder_time_;  // as it was when the lock was taken
  double stale_seconds_;
  double clock_offset_ = 0;  // the file server's clock minus ours
  std::atomic<double> touch_time_ = 0;
  os::Wakeup released_;
  std::thread heartbeat_;
};

}  // namespace jobperf::store
