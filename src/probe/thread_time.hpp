#pragma once

#include <array>
#include <map>

#include "model/activity.hpp"

namespace jobperf::probe {

class CodeCounts {
 public:
  double& operator[](CodeKind kind) { return counts_.at(static_cast<size_t>(kind)); }
  double operator[](CodeKind kind) const { return counts_.at(static_cast<size_t>(kind)); }
  // The samples whose kind is known, by what they stand for.
  TimeSplit by_doing() const;

 private:
  std::array<double, code_kind_count> counts_{};
};

// What was seen of one thread during a look.
struct ThreadUse {
  double seconds = 0;  // for which it was followed
  double run_seconds = 0;
  double cpu_wait_seconds = 0;
  double system_share = 0;
  std::map<Sleep, double> sleeps;  // how often it was found in each
  CodeCounts samples;
  CodeCounts after_system_calls;  // those of the samples that fell just after one

  bool copies_messages() const;
  bool is_in_a_team() const { return samples[CodeKind::parallel] + samples[CodeKind::openmp_wait] > 0; }
};

// What its process tells about the time that no sample shows.
struct ThreadHints {
  double storage_seconds = 0;  // about what the kernel needs to copy this thread's part of the files
  double fault_seconds = 0;    // and for its part of the page faults
  double parallel_share = 0;   // of the main thread's computing, inside OpenMP regions
  bool is_main = false;
};

// Only user mode is sampled.
TimeSplit split_run_time(const ThreadUse& use, const ThreadHints& hints);
// The rest: asleep, or waiting for a CPU.
TimeSplit split_waiting_time(const ThreadUse& use, const ThreadHints& hints);
// While the main thread is in MPI, that is what the others of its team wait for.
void wait_for_mpi_too(double mpi_seconds, TimeSplit& time);

}  // namespace jobperf::probe
