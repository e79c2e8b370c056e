#pragma once

namespace jobperf::os {

// From Linux 6.12, a thread with short slices gets a busy core sooner when it wakes, but no larger a share of
// it. Older kernels ignore the wish.
void ask_for_short_time_slices();

// While it lives, the calling thread gets a core ahead of all ordinary ones, if it has the right to.
class Precedence {
 public:
  Precedence();
  Precedence(const Precedence&) = delete;
  Precedence& operator=(const Precedence&) = delete;
  ~Precedence();

 private:
  bool is_granted_;
};

}  // namespace jobperf::os
