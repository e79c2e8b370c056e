// A job hangs if everything in it waits, and for nothing but other parts of it.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/causes.hpp"
#include "model/text.hpp"

namespace jobperf {
namespace {

// Ranks that are all in the same other call, such as MPI_Allreduce, complete it again and again.
bool waits_for_one_message(std::string_view call) {
  constexpr std::array calls{"MPI_Recv", "MPI_Probe",   "MPI_Mprobe",  "MPI_Send",    "MPI_Ssend",
                             "MPI_Wait", "MPI_Waitall", "MPI_Waitany", "MPI_Waitsome"};
  return std::ranges::count(calls, call) > 0;
}

bool waits_for_another_job(std::string_view call) {
  return call.starts_with("MPI_Init") || call.starts_with("MPI_Comm_accept") ||
         call.starts_with("MPI_Comm_connect") || call.starts_with("MPI_Comm_spawn");
}

class HangTest {
 public:
  // Early in the look, the job may not have hung yet.
  explicit HangTest(const Why& why) : why_(&why), least_seconds_(std::clamp(why.seconds * 0.6, 1.5, 30.0)) {}

  bool is_stuck_in_mpi(const ProcessActivity& process) const {
    return process.stuck_seconds >= least_seconds_ && !waits_for_another_job(process.mpi_call);
  }
  bool is_locked(const ProcessActivity& process) const {
    return process.still_seconds >= least_seconds_ && process.sleep == Sleep::lock;
  }
  bool waits_for_the_job(const ProcessActivity& process) const {
    return is_stuck_in_mpi(process) || is_locked(process) ||
           (process.still_seconds >= least_seconds_ && process.sleep == Sleep::pipe);
  }

  // Processes that came and went unseen count for the node alone.
  bool all_wait() const {
    constexpr double stray_share = 0.1;
    for (const auto& node : why_->nodes) {
      double unseen_seconds = node.activity->time[Doing::compute];
      for (const auto& process : node.activity->processes) unseen_seconds -= process.time[Doing::compute];
      if (unseen_seconds > stray_share * why_->seconds) return false;
    }
    return std::ranges::all_of(
        why_->processes, [&](const LookedProcess& process) { return waits_for_the_job(*process.activity); });
  }

  bool has_a_deadlock() const {
    return std::ranges::any_of(why_->processes, [&](const LookedProcess& process) {
      const ProcessActivity& own = *process.activity;
      const auto is_in_another_call = [&] {
        const ProcessActivity& first = *why_->processes.front().activity;
        return is_stuck_in_mpi(first) && own.mpi_call != first.mpi_call;
      };
      return is_locked(own) ||
             (is_stuck_in_mpi(own) && (waits_for_one_message(own.mpi_call) || is_in_another_call()));
    });
  }

 private:
  const Why* why_;
  double least_seconds_;
};

}  // namespace

std::optional<Cause> find_hang(const Why& why) {
  constexpr size_t most_groups = 3;
  constexpr double idle_gpu_percent = 5;
  const HangTest test(why);
  const auto waits_for_a_gpu = [](const LookedNode& node) {
    return node.activity->gpu_percent.value_or(0) > idle_gpu_percent;
  };
  if (!why.saw_every_node || std::ranges::any_of(why.nodes, waits_for_a_gpu) || !test.all_wait() ||
      !test.has_a_deadlock())
    return std::nullopt;

  double seconds = why.seconds;
  for (const auto& process : why.processes)
    seconds = std::min(seconds, std::max(process.activity->stuck_seconds, process.activity->still_seconds));
  std::vector<std::string> states;
  for (const auto& group : why.groups) {
    if (states.size() < most_groups) states.push_back(group.text);
  }
  const bool is_in_mpi = why.time[Doing::mpi] > 0;
  return Cause{
      .id = "hang",
      .title = "A hang",
      .evidence = fmt::format("Nothing moved for {:.0f} s: {}.{}", seconds, join(states, "; "),
                              is_in_mpi ? " MPI spins as it waits, so the cores look busy." : ""),
      .remedy = is_in_mpi
                    ? "More time will not help. Check that every receive has its send, and that all ranks "
                      "call the same collectives in the same order."
                    : "More time will not help. Look for locks taken in different orders, or a worker that "
                      "died with a lock or a task.",
      .weight = 1};
}

}  // namespace jobperf
