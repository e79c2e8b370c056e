#include "os/time_slices.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace jobperf::os {
namespace {

// The kernel's struct sched_attr, which glibc declares only from 2.41.
struct SchedulingAttributes {
  std::uint32_t size = sizeof(SchedulingAttributes);
  std::uint32_t policy = 0;
  std::uint64_t flags = 0;
  std::int32_t nice = 0;
  std::uint32_t priority = 0;
  std::uint64_t runtime_nanoseconds = 0;
  std::uint64_t deadline_nanoseconds = 0;
  std::uint64_t period_nanoseconds = 0;
};

bool set_policy(int policy, int priority) {
  const sched_param parameters{priority};
  return sched_setscheduler(0, policy, &parameters) == 0;
}

}  // namespace

void ask_for_short_time_slices() {
  constexpr std::uint64_t slice_nanoseconds = 500'000;
  SchedulingAttributes attributes;
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.runtime_nanoseconds = slice_nanoseconds;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

Precedence::Precedence()
    : is_granted_(sched_getscheduler(0) == SCHED_OTHER && set_policy(SCHED_FIFO | SCHED_RESET_ON_FORK, 1)) {}

Precedence::~Precedence() {
  if (is_granted_ && set_policy(SCHED_OTHER, 0)) ask_for_short_time_slices();
}

}  // namespace jobperf::os
