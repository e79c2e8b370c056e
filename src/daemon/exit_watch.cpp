#include "daemon/exit_watch.hpp"

#include <sys/epoll.h>

#include <array>
#include <span>

#include "os/signals.hpp"

namespace jobperf::daemon {

ExitWatch::ExitWatch() : events_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!events_) os::throw_errno("cannot watch processes");
}

os::Fd ExitWatch::watch(int pid) const {
  os::Fd process = os::exit_notice(pid);
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = pid}};
  if (process && epoll_ctl(events_.get(), EPOLL_CTL_ADD, process.get(), &event) != 0) process.close();
  return process;
}

std::vector<int> ExitWatch::take_ended() const {
  std::array<epoll_event, 512> events{};
  const int count = epoll_wait(events_.get(), events.data(), static_cast<int>(events.size()), 0);
  std::vector<int> pids;
  for (const auto& event : std::span(events).first(count > 0 ? static_cast<size_t>(count) : 0))
    pids.push_back(int{event.data.fd});
  return pids;
}

}  // namespace jobperf::daemon
