#include "probe/thread_time.hpp"

#include <algorithm>

namespace jobperf::probe {
namespace {

// Without samples it is computing.
void share_out(double seconds, const TimeSplit& samples, TimeSplit& time) {
  if (samples.total() == 0) time[Doing::compute] += seconds;
  for (const auto& info : doing_table) time[info.metric] += seconds * samples.share(info.metric);
}

bool calls_mpi(const ThreadUse& use) {
  const TimeSplit samples = use.samples.by_doing();
  return samples[Doing::mpi] >= 3 && samples.share(Doing::mpi) >= 0.05;
}

}  // namespace

TimeSplit CodeCounts::by_doing() const {
  const CodeCounts& counts = *this;
  TimeSplit split;
  split[Doing::compute] = counts[CodeKind::serial] + counts[CodeKind::parallel];
  split[Doing::mpi] = counts[CodeKind::mpi] + counts[CodeKind::mpi_transfer] + counts[CodeKind::mpi_poll];
  split[Doing::thread_wait] = counts[CodeKind::thread_wait] + counts[CodeKind::openmp_wait];
  split[Doing::io] = counts[CodeKind::io];
  return split;
}

// Time in the kernel is a copy between processes, unless the thread polls or its system calls are short.
bool ThreadUse::copies_messages() const {
  constexpr double much = 0.15;
  const double in_mpi = samples.by_doing()[Doing::mpi];
  const double polls = std::max(samples[CodeKind::mpi_poll], after_system_calls.by_doing().total());
  const bool has_long_calls = system_share > 2 * much && polls < in_mpi * much;
  return samples[CodeKind::mpi_transfer] > in_mpi * much || has_long_calls;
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
  } else if (calls_mpi(use)) {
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
  if (polls == 0) time[Doing::idle] = asleep_seconds;
  for (const auto& [cause, count] : use.sleeps) {
    const double seconds = asleep_seconds * count / polls;
    if (cause == Sleep::io) {
      time[Doing::io] += seconds;
    } else if (cause == Sleep::outside && hints.is_main && calls_mpi(use)) {
      time[Doing::mpi] += seconds;
    } else {
      // Outside the parallel regions, a team's threads have no work to wait for.
      const double waiting_share = cause == Sleep::lock && use.is_in_a_team() ? hints.parallel_share : 0;
      time[Doing::thread_wait] += seconds * waiting_share;
      time[Doing::idle] += seconds * (1 - waiting_share);
    }
  }
  return time;
}

void wait_for_mpi_too(double mpi_seconds, TimeSplit& time) {
  for (const Doing doing : {Doing::idle, Doing::thread_wait}) {
    const double seconds = std::clamp(mpi_seconds - time[Doing::mpi], 0.0, time[doing]);
    time[doing] -= seconds;
    time[Doing::mpi] += seconds;
  }
}

}  // namespace jobperf::probe
