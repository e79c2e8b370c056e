#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jobperf::os {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { close(); }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  void close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd reader;
  Fd writer;
};

Pipe make_pipe();
// Each end reads what the other writes, a message at a time.
using SocketPair = std::pair<Fd, Fd>;
SocketPair make_socket_pair();
// Makes a standard stream lead to /dev/null.
void discard_stream(int stream);
void set_nonblocking(int fd);
// Raises the limit on open descriptors to the hard limit, and returns it.
size_t allow_more_descriptors();

// Appends one read's worth. False at the end of input.
bool read_some(int fd, std::string& buffer);

// Both return false with errno set. The second gives up, rather than waits, on a full non-blocking pipe.
bool write_all(int fd, std::string_view data);
bool write_if_room(int fd, std::string_view data);

// For each descriptor, whether a read would return at once. Negative descriptors are passed over.
// The wait also ends when `to_write` has room.
std::vector<bool> wait_readable(const std::vector<int>& fds, double timeout_seconds, int to_write = -1);

// Lets one thread end another's wait_readable.
class Wakeup {
 public:
  Wakeup();
  int fd() const { return fd_.get(); }
  void notify() const;
  void clear() const;

 private:
  Fd fd_;
};

[[noreturn]] void throw_errno(const std::string& action);
std::string error_text(int error);

}  // namespace jobperf::os
