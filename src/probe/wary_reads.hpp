#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace jobperf::probe {

// Reading some of a process's files waits for that process's locks, which one that is stuck on a dead file
// system holds for ever. While this lives, the thread that made it leaves such reads to another, and gives up
// on them.
class WaryReads {
 public:
  WaryReads();
  WaryReads(const WaryReads&) = delete;
  WaryReads& operator=(const WaryReads&) = delete;
  ~WaryReads();

  // Null if this thread has none.
  static WaryReads* of_this_thread();

  // `folder` is the process's, with a slash. There is no text if the process is stuck, and an empty one if
  // the file cannot be read.
  std::optional<std::string> read(const std::string& folder, std::string_view name);
  size_t stuck_reads();
  double helpers_cpu_seconds() const { return helpers_cpu_seconds_; }

 private:
  enum class Lock : std::uint8_t { none, memory, exec };
  class Helper;
  struct Stuck {
    std::unique_ptr<Helper> helper;
    std::string folder;
    Lock lock;
    std::string owner;
  };

  Lock lock_in_the_way(const std::string& folder, std::string_view name);
  bool is_hopeless(const std::string& folder, Lock lock);

  std::unique_ptr<Helper> helper_;
  std::list<Stuck> stuck_;
  std::string last_folder_;
  bool last_sleeps_deeply_ = false;
  double helpers_cpu_seconds_ = 0;
};

// The calling thread's CPU seconds, with those of the reads that it has left to others.
double reading_cpu_seconds();

}  // namespace jobperf::probe
