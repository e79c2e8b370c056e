#include "probe/thread_time.hpp"

#include <algorithm>

namespace jobperf::probe {
namespace {

// Without samples it is computing.
void share_out(double seconds, const TimeSplit& samples, TimeSplit& time) {
  if (samples.total() == 0) time[Doing::compute] += seconds;
  for (const auto& info : doing_table) time[info.metric] += seconds * samples.share(info.metric);
}

}  // namespace

TimeSplit CodeCounts::by_doing() const {
  const CodeCounts& counts = *this;
  TimeSplit split;
  split[Doing::compute] = counts[CodeKind::serial] + counts[CodeKind::parallel];
  split[Doing::mpi] = counts[CodeKind::mpi] + counts[CodeKind::mpi_transfer];
  split[Doing::thread_wait] = counts[CodeKind::thread_wait] + counts[CodeKind::openmp_wait];
  split[Doing::io] = counts[CodeKind::io];
  return split;
}

TimeSplit split_run_time(const ThreadUse& use, const ThreadHints& hints) {
  constexpr double fewest_telling_calls = 3;
  const TimeSplit samples = use.samples.by_doing();
  const TimeSplit calls = use.after_system_calls.by_doing();
  double system_seconds = use.run_seconds * use.system_share;
  TimeSplit time;
  share_out(use.run_seconds - system_seconds, samples, time);
  const auto take = [&](double seconds) {
    seconds = std::min(seconds, system_seconds);
    system_seconds -= seconds;
    return seconds;
  };
  time[Doing::io] += take(hints.storage_seconds);
  share_out(take(hints.fault_seconds), samples, time);
  // Many short system calls leave samples just after them. MPI's long ones, which copy messages, leave none.
  if (calls.total() >= fewest_telling_calls) {
    share_out(system_seconds, calls, time);
  } else if (samples[Doing::mpi] > 0) {
    time[Doing::mpi] += system_seconds;
  } else {
    share_out(system_seconds, samples, time);
  }
  return time;
}

TimeSplit split_waiting_time(const ThreadUse& use, const ThreadHints& hints) {
  TimeSplit time;
  time[Doing::cpu_wait] = use.cpu_wait_seconds;
  const double asleep_seconds = std::max(0.0, use.seconds - use.run_seconds - use.cpu_wait_seconds);
  double polls = 0;
  for (const auto& [cause, count] : use.sleeps) polls += count;
  const bool is_in_a_team = use.samples[CodeKind::parallel] + use.samples[CodeKind::openmp_wait] > 0;
  const bool calls_mpi = use.samples.by_doing()[Doing::mpi] > 0;
  if (polls == 0) time[Doing::idle] = asleep_seconds;
  for (const auto& [cause, count] : use.sleeps) {
    const double seconds = asleep_seconds * count / polls;
    if (cause == Sleep::io) {
      time[Doing::io] += seconds;
    } else if (cause == Sleep::outside && calls_mpi) {
      time[Doing::mpi] += seconds;
    } else {
      // Outside the parallel regions, a team's threads have no work to wait for.
      const double waiting_share = cause == Sleep::lock && is_in_a_team ? hints.parallel_share : 0;
      time[Doing::thread_wait] += seconds * waiting_share;
      time[Doing::idle] += seconds * (1 - waiting_share);
    }
  }
  return time;
}

}  // namespace jobperf::probe
