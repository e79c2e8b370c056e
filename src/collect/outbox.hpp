#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>

namespace jobperf {

// What a sampler has yet to write. It never blocks, since a blocked sampler could not end.
class Outbox {
 public:
  bool is_empty() const { return waiting_.empty(); }

  // Drops the lines if the reader is far behind, which cumulative counters allow. False if it has gone.
  bool send(const std::string& lines) {
    constexpr size_t most_waiting_bytes = size_t{8} << 20U;
    constexpr size_t far_behind_messages = 16;
    if (waiting_.size() < most_waiting_bytes && ++messages_ <= far_behind_messages) waiting_ += lines;
    return flush();
  }

  bool flush() {
    if (waiting_.empty()) return true;
    const ssize_t count = write(STDOUT_FILENO, waiting_.data(), waiting_.size());
    if (count < 0) return errno == EAGAIN || errno == EINTR;
    waiting_.erase(0, static_cast<size_t>(count));
    if (waiting_.empty()) messages_ = 0;
    return true;
  }

 private:
  std::string waiting_;
  size_t messages_ = 0;
};

}  // namespace jobperf
