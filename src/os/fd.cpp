#include "os/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <system_error>

namespace jobperf::os {

void Fd::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

SocketPair make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot make a socket");
  return {Fd(ends[0]), Fd(ends[1])};
}

void discard_stream(int stream) {
  dup2(Fd(open("/dev/null", O_RDWR | O_CLOEXEC)).get(), stream);
}

void set_nonblocking(int fd) {
  fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
}

size_t allow_more_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

bool read_some(int fd, std::string& buffer) {
  std::array<char, 16384> chunk;  // NOLINT(cppcoreguidelines-pro-type-member-init): read() fills it
  const ssize_t count = read(fd, chunk.data(), chunk.size());
  if (count < 0) return errno == EINTR || errno == EAGAIN;
  buffer.append(chunk.data(), static_cast<size_t>(count));
  return count > 0;
}

bool write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = write(fd, data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd room{fd, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool write_if_room(int fd, std::string_view data) {
  return write(fd, data.data(), data.size()) >= 0 || errno == EAGAIN || errno == EINTR;
}

std::vector<bool> wait_readable(const std::vector<int>& fds, double timeout_seconds, int to_write) {
  constexpr double longest_wait_seconds = 86400;
  std::vector<pollfd> polled;
  polled.reserve(fds.size() + 1);
  for (const int fd : fds) polled.push_back({fd, POLLIN, 0});
  polled.push_back({to_write, POLLOUT, 0});
  const double milliseconds = std::ceil(std::clamp(timeout_seconds, 0.0, longest_wait_seconds) * 1000);
  poll(polled.data(), polled.size(), static_cast<int>(milliseconds));
  polled.pop_back();
  std::vector<bool> ready;
  ready.reserve(polled.size());
  for (const auto& entry : polled) ready.push_back(entry.revents != 0);
  return ready;
}

Wakeup::Wakeup() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!fd_) throw_errno("cannot make an event descriptor");
}

void Wakeup::notify() const {
  eventfd_write(fd_.get(), 1);
}

void Wakeup::clear() const {
  eventfd_t count = 0;
  eventfd_read(fd_.get(), &count);
}

void throw_errno(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

std::string error_text(int error) {
  return std::generic_category().message(error);
}

}  // namespace jobperf::os
