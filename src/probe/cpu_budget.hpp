#pragma once

#include <algorithm>

namespace jobperf::probe {

// Lets optional work take a share of one core. What it did not use is saved up, for when a job changes
// quickly.
class CpuBudget {
 public:
  CpuBudget(double share_of_a_core, double most_saved_seconds)
      : share_(share_of_a_core), saving_seconds_(most_saved_seconds / share_of_a_core) {}

  bool allows(double time) const { return time >= paid_time_; }
  void spend(double cpu_seconds, double time) {
    paid_time_ = std::max(paid_time_, time - saving_seconds_) + (cpu_seconds / share_);
  }

 private:
  double share_;
  double saving_seconds_;
  double paid_time_ = 0;  // when all that was spent will have been earned
};

}  // namespace jobperf::probe
