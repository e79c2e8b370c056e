#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/activity.hpp"
#include "probe/procfs.hpp"
#include "probe/thread_sleep.hpp"
#include "probe/thread_time.hpp"

namespace jobperf::probe {

// A thread whose stacks are wanted from now on, or with a pid of 0 no longer.
struct StackWish {
  int pid = 0;
  int thread = 0;
};

// Follows the threads of one process through a look. It only reads /proc, and stops nothing.
class FollowedProcess {
 public:
  FollowedProcess(const Procfs& procfs, ProcessStat process, double time);

  const ProcessStat& stat() const { return stat_; }
  size_t thread_count() const { return threads_.size(); }
  // Takes in a scan's word on it, and follows up to that many more threads.
  void update(const ProcessStat& process, size_t room, double time);
  // Reads each thread once.
  void poll(double time, std::vector<StackWish>& wishes);
  void add_sample(int thread, CodeKind kind, bool follows_system_call, std::string_view name, double time);

  bool is_launcher() const;
  // Whether it is a shell, a wrapper or MPI's launcher, and does no work itself.
  bool only_waits() const;
  // The size of its OpenMP team, or 0.
  double team_size() const;
  double followed_seconds() const { return last_time_ - first_time_; }
  double run_seconds() const;
  // Adds the seconds for which its threads had or wanted a CPU, by the CPUs that they may use.
  void add_demand(std::map<std::vector<int>, double>& seconds_by_cpus) const;
  ProcessActivity activity() const;

 private:
  struct Clocks {
    double run_seconds = 0;
    double cpu_wait_seconds = 0;
    double user_seconds = 0;
    double system_seconds = 0;
  };
  struct Thread {
    double first_time = 0;
    double last_time = 0;
    double woken_time = 0;
    double busy_time = 0;
    bool has_ended = false;
    bool is_sampled = false;
    char state = 'R';
    Clocks first;
    Clocks last;
    ThreadSleep sleep;
    std::vector<int> cpus;
    ThreadUse use;
  };
  using Counts = std::map<std::string, double, std::less<>>;

  bool read(int id, Thread& thread, double time) const;
  ThreadHints hints_for(const Thread& thread) const;
  std::map<int, TimeSplit> split_threads(double& spin_seconds) const;
  bool has_a_socket() const;
  double still_seconds() const;

  const Procfs* procfs_;
  ProcessStat stat_;
  std::optional<int> rank_;
  bool has_openmp_ = false;
  bool has_mpi_ = false;
  double first_faults_;
  ProcessIo first_io_;
  ProcessIo io_;
  double first_time_;
  double last_time_;
  std::map<int, Thread> threads_;
  Counts functions_;
  Counts mpi_calls_;
  Counts files_;
  std::string latest_mpi_call_;
  double mpi_time_ = 0;   // of the last sample in MPI
  double progress_time_;  // of the last sign that it was not stuck in MPI
};

}  // namespace jobperf::probe
