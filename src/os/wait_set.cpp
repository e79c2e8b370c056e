#include "os/wait_set.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <span>

namespace jobperf::os {

WaitSet::WaitSet(int first, int second, int third) : set_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!set_) throw_errno("cannot wait for input");
  const auto watch = [&](int fd, std::uint32_t position) {
    epoll_event event{EPOLLIN, {.u32 = position}};
    always_ready_[position] = epoll_ctl(set_.get(), EPOLL_CTL_ADD, fd, &event) != 0;
  };
  watch(first, 0);
  watch(second, 1);
  if (third >= 0) watch(third, 2);
}

WaitSet::Ready WaitSet::wait(double timeout_seconds) const {
  constexpr double longest_seconds = 86400;
  constexpr double rounding_up = 0.999;
  const auto milliseconds =
      static_cast<int>((std::clamp(timeout_seconds, 0.0, longest_seconds) * 1000) + rounding_up);
  std::array<epoll_event, Ready().size()> events{};
  const int count =
      epoll_wait(set_.get(), events.data(), events.size(), always_ready_.any() ? 0 : milliseconds);
  auto ready = always_ready_;
  for (const auto& event : std::span(events).first(static_cast<size_t>(std::max(count, 0))))
    ready[event.data.u32] = true;  // NOLINT(*-union-access): the kernel's type
  return ready;
}

WaitSet::Ready WaitSet::wait(double timeout_seconds, int to_write) const {
  if (always_ready_.none()) wait_readable({set_.get()}, timeout_seconds, to_write);
  return wait(0);
}

}  // namespace jobperf::os
