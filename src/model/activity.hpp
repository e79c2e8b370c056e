#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/metric.hpp"

// What `jobperf why` sees of a node in one look.
namespace jobperf {

struct LookRequest {
  double seconds = 10;
  bool wants_stacks = true;
  double delay_seconds = 0;
};

enum class Doing : std::uint8_t { compute, mpi, thread_wait, io, cpu_wait, idle };

struct DoingInfo {
  Doing metric;
  std::string_view name;  // in the JSON and in recordings
  std::string_view label;
};

inline constexpr auto doing_table = std::to_array<DoingInfo>({
    {Doing::compute, "compute", "Computing"},
    {Doing::mpi, "mpi", "In MPI"},
    {Doing::thread_wait, "thread_wait", "Waiting for threads"},
    {Doing::io, "io", "I/O"},
    {Doing::cpu_wait, "cpu_wait", "Waiting for a CPU"},
    {Doing::idle, "idle", "Idle"},
});

// Seconds, added up over threads.
struct TimeSplit : MetricArray<Doing, doing_table.size(), double> {
  double total() const {
    return std::accumulate(doing_table.begin(), doing_table.end(), 0.0,
                           [&](double sum, const DoingInfo& info) { return sum + (*this)[info.metric]; });
  }
  double share(Doing doing) const { return total() > 0 ? (*this)[doing] / total() : 0; }
  void add(const TimeSplit& other) {
    for (const auto& info : doing_table) (*this)[info.metric] += other[info.metric];
  }
};

// What a sleeping thread waits for.
enum class Sleep : std::uint8_t {
  unknown,
  io,
  lock,  // without a time-out
  pipe,
  child,
  outside,  // a socket or a terminal
  timer,
};

constexpr std::string_view name_of(Sleep sleep) {
  constexpr std::array names{"unknown", "io", "lock", "pipe", "child", "outside", "timer"};
  return names.at(static_cast<size_t>(sleep));
}

// Where a sample of a running thread's stack fell.
enum class CodeKind : std::uint8_t {
  unknown,  // in the C library, with no caller to be seen
  serial,
  parallel,  // inside an OpenMP region
  mpi,
  mpi_transfer,  // in MPI, and moving data
  mpi_poll,      // in MPI, and asking the kernel whether its sockets have news
  thread_wait,
  openmp_wait,
  io,
};
inline constexpr size_t code_kind_count = static_cast<size_t>(CodeKind::io) + 1;

struct ProcessActivity {
  int pid = 0;
  std::string name;
  std::optional<int> rank;
  TimeSplit time;           // of its threads that ran, or of one if none did
  double spin_seconds = 0;  // the part of thread_wait in which it used a CPU
  std::string function;     // where it computed most
  std::string mpi_call;     // where it spent most of its time in MPI
  // For so long, up to its end or the look's, it was in that call, moving no data and computing nothing.
  double stuck_seconds = 0;
  Sleep sleep = Sleep::unknown;  // of its main thread, most of the time
  // For so long its main thread did not wake, and no thread worked, or waited for a time, a file or a socket.
  double still_seconds = 0;
  std::string file;  // that it waited for most
  double read_bytes = 0;
  double written_bytes = 0;
};

struct NodeActivity {
  double end_time = 0;
  double seconds = 0;
  std::string why_no_stacks;  // empty if every busy thread was sampled
  // Of all the job's threads, those that came and went unseen too. Idle time follows from the job's cores.
  TimeSplit time;
  double runnable_threads = 0;  // the mean of those that had or wanted a CPU
  double allowed_cpus = 0;      // on which they may run
  double crowded_threads = 0;   // the mean of those beyond the CPUs that they are bound to
  double team_size = 0;         // of its largest OpenMP team or pool of forked workers
  double thrash_seconds = 0;
  std::optional<double> gpu_percent;       // the mean over the GPUs on which the job holds memory
  std::vector<ProcessActivity> processes;  // without shells and launchers that only wait
};

// A timeline is copied for every report, and this never changes.
using SharedActivity = std::shared_ptr<const NodeActivity>;

inline void keep_the_later(const SharedActivity& other, SharedActivity& kept) {
  if (other && (!kept || other->end_time > kept->end_time)) kept = other;
}

// The internal command that samples stacks for a look. It reads lines "PID THREAD", each of which names a
// thread to sample, or with a PID of 0 to forget. It writes a line "THREAD KIND FOLLOWS_SYSTEM_CALL NAME" for
// each sample, and "refused REASON" where it cannot take any.
constexpr std::string_view stacks_command_name = "sample-stacks";
constexpr std::string_view stacks_refusal = "refused";

}  // namespace jobperf
