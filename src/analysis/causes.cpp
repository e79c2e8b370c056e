#include "analysis/causes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

using Found = std::optional<Cause>;

std::string as_percent(double share) {
  return fmt::format("{:.0f} %", share * 100);
}

double working_seconds(const TimeSplit& time) {
  return time.total() - time[Doing::idle] - time[Doing::cpu_wait];
}

// Without the time that other threads took from it.
double share_of_own_time(const ProcessActivity& process, Doing doing) {
  return process.time[doing] / std::max(process.time.total() - process.time[Doing::cpu_wait], 1e-3);
}

// " on n[1-2]", unless the job has only one node.
std::string on_nodes(const Why& why, const std::vector<std::string>& names) {
  return why.nodes.size() > 1 ? " on " + compress_hosts(names) : "";
}

// Only the job's own threads are blamed. Other programs on the node get a note.
Found find_crowding(const Why& why) {
  constexpr double least_wait_share = 0.2;
  constexpr double least_threads_a_cpu = 1.4;
  std::vector<std::string> names;
  const LookedNode* worst = nullptr;
  for (const auto& node : why.nodes) {
    const NodeActivity& seen = *node.activity;
    const double fitting = std::min(seen.runnable_threads - seen.crowded_threads, node.cores);
    if (seen.time.share(Doing::cpu_wait) < least_wait_share ||
        seen.runnable_threads < std::max(fitting, 1.0) * least_threads_a_cpu)
      continue;
    names.push_back(node.name);
    if (worst == nullptr || seen.time[Doing::cpu_wait] > worst->activity->time[Doing::cpu_wait])
      worst = &node;
  }
  if (worst == nullptr) return std::nullopt;
  const NodeActivity& seen = *worst->activity;
  const double fitting =
      std::max(1.0, std::round(std::min(seen.runnable_threads - seen.crowded_threads, worst->cores)));
  const bool is_pinned = fitting < worst->cores;
  return Cause{.id = "cpu-starved",
               .title = is_pinned ? "Bad pinning" : "Too many threads",
               .evidence = fmt::format("{:.0f} busy threads{} {} {}, and wait for one {} of their time.",
                                       seen.runnable_threads, on_nodes(why, names),
                                       is_pinned ? "are bound to" : "share", counted(fitting, "CPU"),
                                       as_percent(seen.time.share(Doing::cpu_wait))),
               .remedy = is_pinned ? "Let them use all the job's cores: give srun --cpus-per-task, or mpirun "
                                     "--bind-to none, and check taskset and OMP_PLACES."
                                   : "Run one thread or process for each core: set OMP_NUM_THREADS, or the "
                                     "program's own count of workers, to what the job has.",
               .weight = seen.time.share(Doing::cpu_wait)};
}

Found find_thrashing(const Why& why) {
  constexpr double least_share = 0.25;
  std::vector<std::string> names;
  double share = 0;
  for (const auto& node : why.nodes) {
    const double own = node.activity->thrash_seconds / node.activity->seconds;
    if (own >= least_share) names.push_back(node.name);
    share = std::clamp(own, share, 1.0);
  }
  if (names.empty()) return std::nullopt;
  return Cause{
      .id = "memory-thrash",
      .title = "Too little memory",
      .evidence = fmt::format("For {} of the time, the job{} was reading back what its memory limit had "
                              "just pushed out.",
                              as_percent(share), on_nodes(why, names)),
      .remedy = "Ask for more memory: enough for the files that it maps, too.",
      .weight = share};
}

Found find_starved_gpu(const Why& why) {
  constexpr double starved_percent = 30;
  constexpr double least_busy_cores = 0.7;
  double percent = 0;
  double nodes = 0;
  double busy_seconds = 0;
  for (const auto& node : why.nodes) {
    if (!node.activity->gpu_percent) continue;
    ++nodes;
    percent += *node.activity->gpu_percent;
    for (const Doing doing : {Doing::compute, Doing::io, Doing::cpu_wait})
      busy_seconds += node.activity->time[doing];
  }
  if (nodes == 0 || percent / nodes >= starved_percent ||
      busy_seconds < nodes * why.seconds * least_busy_cores)
    return std::nullopt;
  const bool reads = why.time[Doing::io] > why.time[Doing::compute];
  return Cause{
      .id = "gpu-starved",
      .title = "A starved GPU",
      .evidence = fmt::format("The GPUs hold the job's data but are {} busy, while {}.",
                              as_percent(percent / nodes / 100),
                              why.groups.empty() ? "the CPUs work" : why.groups.front().text),
      .remedy = reads ? "Copy the input to the node's own disk first, or pack it into fewer, larger files."
                      : "Give the loader more workers and cores, or prepare the data beforehand.",
      .weight = 1 - (percent / nodes / 100)};
}

// `waiting_share` is what other ranks lose to those that do the I/O.
Found find_io(const Why& why, double waiting_share) {
  constexpr double least_share = 0.35;
  constexpr double least_own_share = 0.25;
  const double seconds = why.time[Doing::io];
  const double share = (seconds / std::max(working_seconds(why.time), 1e-3)) + waiting_share;
  if (share < least_share) return std::nullopt;
  std::vector<LookedProcess> waiting;
  double read_bytes = 0;
  double written_bytes = 0;
  const ProcessActivity* slowest = nullptr;
  for (const auto& process : why.processes) {
    const ProcessActivity& own = *process.activity;
    if (share_of_own_time(own, Doing::io) < least_own_share) continue;
    waiting.push_back(process);
    read_bytes += own.read_bytes;
    written_bytes += own.written_bytes;
    if (slowest == nullptr || own.time[Doing::io] > slowest->time[Doing::io]) slowest = &own;
  }
  if (slowest == nullptr) return std::nullopt;
  const bool writes = written_bytes > read_bytes;
  const double rate = std::round(std::max(read_bytes, written_bytes) / why.seconds);
  return Cause{
      .id = "io-bound",
      .title = "Waiting for I/O",
      .ranks = ranks_of(waiting),
      .evidence = fmt::format("I/O takes {} of the time of {}, {} {}/s{}.",
                              as_percent(share_of_own_time(*slowest, Doing::io)), subject_of(waiting),
                              writes ? "writing" : "reading", format_bytes(rate),
                              slowest->file.empty() ? "" : (writes ? " to " : " from ") + slowest->file),
      .remedy =
          "Use the node's own disk or a scratch file system, and fewer, larger reads and writes. "
          "More cores will not help.",
      .weight = std::min(share, 1.0)};
}

// The time in MPI that even the busiest rank has is communication. What the others have beyond it, they wait.
class MpiShares {
 public:
  explicit MpiShares(const Why& why) {
    const auto lacks_stacks = [](const LookedNode& node) { return !node.activity->why_no_stacks.empty(); };
    if (why.time[Doing::mpi] <= 0 || std::ranges::any_of(why.nodes, lacks_stacks)) return;
    // Of a rank's processes, the one that calls MPI stands for it. Two that do belong to different runs.
    for (const auto& process : why.processes) {
      if (!process.activity->rank) continue;
      if (ranks_.empty() || ranks_.back().activity->rank != process.activity->rank) {
        ranks_.push_back(process);
      } else if (share_of(process) > 0 && share_of(ranks_.back()) > 0) {
        ranks_.clear();
        return;
      } else if (share_of(process) > 0) {
        ranks_.back() = process;
      }
    }
    leave_out_a_dispatcher();
    for (const auto& rank : ranks_) {
      least_ = std::min(least_, share_of(rank));
      mean_ += share_of(rank) / static_cast<double>(ranks_.size());
    }
  }

  bool has_ranks() const { return ranks_.size() > 1; }
  double communication() const { return least_; }
  double waiting() const { return mean_ - least_; }

  // The ranks that the others wait for, or those others.
  std::vector<LookedProcess> ranks_that(bool are_late) const {
    std::vector<LookedProcess> chosen;
    std::ranges::copy_if(ranks_, std::back_inserter(chosen), [&](const LookedProcess& rank) {
      return (share_of(rank) < least_ + (waiting() / 2)) == are_late;
    });
    return chosen;
  }
  const std::vector<LookedProcess>& ranks() const { return ranks_; }

  static double share_of(const LookedProcess& process) {
    return share_of_own_time(*process.activity, Doing::mpi);
  }

 private:
  // One rank that only hands out work to several others is meant to wait.
  void leave_out_a_dispatcher() {
    const auto only_listens = [](const LookedProcess& rank) {
      const std::string& call = rank.activity->mpi_call;
      return share_of(rank) > 0.9 && (call == "MPI_Recv" || call.ends_with("robe") || call.ends_with("any"));
    };
    if (ranks_.size() > 2 && std::ranges::count_if(ranks_, only_listens) == 1)
      std::erase_if(ranks_, only_listens);
  }

  std::vector<LookedProcess> ranks_;
  double least_ = 1;
  double mean_ = 0;
};

TimeSplit time_of(const std::vector<LookedProcess>& processes) {
  TimeSplit time;
  for (const auto& process : processes) time.add(process.activity->time);
  return time;
}

std::string commonest_mpi_call(const std::vector<LookedProcess>& ranks) {
  std::map<std::string_view, double> seconds;
  for (const auto& rank : ranks) seconds[rank.activity->mpi_call] += rank.activity->time[Doing::mpi];
  const auto most = std::ranges::max_element(seconds, {}, [](const auto& entry) { return entry.second; });
  return most == seconds.end() || most->first.empty() ? "MPI" : std::string(most->first);
}

Found find_imbalance(const MpiShares& mpi) {
  constexpr double least_waiting_share = 0.17;
  if (!mpi.has_ranks() || mpi.waiting() < least_waiting_share) return std::nullopt;
  const auto late = mpi.ranks_that(true);
  const auto early = mpi.ranks_that(false);
  if (late.empty() || early.empty()) return std::nullopt;
  return Cause{.id = "rank-imbalance",
               .title = "Imbalance between ranks",
               .ranks = ranks_of(late),
               .evidence = fmt::format("For {} of the time, {} {} in {}, while {}.",
                                       as_percent(time_of(early).share(Doing::mpi)), subject_of(early),
                                       early.size() == 1 ? "waits" : "wait", commonest_mpi_call(early),
                                       group_processes(late).front().text),
               .remedy =
                   "Spread the work more evenly, with the program's load balancing if it has any, or use "
                   "fewer ranks.",
               .weight = mpi.waiting()};
}

Found find_communication(const Why& why, const MpiShares& mpi) {
  constexpr double least_share = 0.35;
  if (!mpi.has_ranks() || !why.saw_every_node || mpi.communication() < least_share) return std::nullopt;
  return Cause{.id = "communication",
               .title = "Communication",
               .evidence = fmt::format("Every rank is in MPI for at least {} of its time, most of all in {}.",
                                       as_percent(mpi.communication()), commonest_mpi_call(mpi.ranks())),
               .remedy = why.nodes.size() > 1
                             ? "Use fewer ranks and nodes, or a larger problem, and check that "
                               "MPI uses the cluster's fast network."
                             : "Use fewer ranks, or a larger problem.",
               .weight = mpi.communication()};
}

Found find_thread_wait(const Why& why) {
  constexpr double least_share = 0.22;
  const double seconds = why.time[Doing::thread_wait];
  const double share = seconds / std::max(working_seconds(why.time), 1e-3);
  if (share < least_share || seconds < least_share * why.seconds) return std::nullopt;
  std::vector<LookedProcess> waiting;
  double spin_seconds = 0;
  for (const auto& process : why.processes) {
    if (process.activity->time.share(Doing::thread_wait) > least_share / 2) waiting.push_back(process);
    spin_seconds += process.activity->spin_seconds;
  }
  if (waiting.empty()) return std::nullopt;
  return Cause{
      .id = "thread-wait",
      .title = "Threads that wait for each other",
      .ranks = ranks_of(waiting),
      .evidence = fmt::format("The threads of {} wait for one another {} of the time{}.", subject_of(waiting),
                              as_percent(share),
                              spin_seconds > seconds / 2 ? ", and spin, so their cores look busy" : ""),
      .remedy = "Use fewer threads, or share the work among them more evenly, as with schedule(dynamic).",
      .weight = share};
}

// Held against the cores that were asked for: nobody is to blame for a core's second hardware thread.
Found find_serial_work(const Why& why) {
  constexpr double one_thread = 1.3;
  constexpr double least_idle_share = 0.35;
  constexpr double least_idle_share_beside_several = 0.7;
  double cores = 0;
  for (const auto& node : why.nodes) cores += node.asked_cores;
  const double busy = (why.time.total() - why.time[Doing::idle]) / why.seconds;
  const double idle_share = 1 - (busy / cores);
  const bool computes =
      why.time[Doing::compute] > std::max(working_seconds(why.time), why.seconds * 0.5) * 0.6;
  if (cores < 2 || !computes || !why.saw_every_node ||
      idle_share < (busy < one_thread ? least_idle_share : least_idle_share_beside_several))
    return std::nullopt;
  std::vector<LookedProcess> working;
  std::ranges::copy_if(why.processes, std::back_inserter(working),
                       [](const LookedProcess& process) { return process.doing() == Doing::compute; });
  return Cause{
      .id = "serial",
      .title = "A serial phase",
      .ranks = ranks_of(working),
      .evidence = fmt::format("Only {:.1f} of {:.0f} cores are in use{}.", busy, cores,
                              working.empty() ? "" : ", as " + group_processes(working).front().text),
      .remedy =
          "If it stays so for long, tell the program how many cores it has, or give this part a job "
          "of its own with fewer.",
      .weight = idle_share};
}

// Ranks and threads also wait for one that has lost its CPU, so then only a long wait is a cause of its own.
void add_causes_of_waiting(const Why& why, bool has_gpus, std::vector<Found>& found) {
  const MpiShares mpi(why);
  Found imbalance = find_imbalance(mpi);
  const bool waits_for_io = imbalance && time_of(mpi.ranks_that(true)).share(Doing::io) > 0.5;
  const Found thrashing = find_thrashing(why);
  const Found io = thrashing ? thrashing : find_io(why, waits_for_io ? mpi.waiting() : 0);
  found.push_back(io);
  if (io && waits_for_io) imbalance.reset();
  for (const Found& cause : {imbalance, find_communication(why, mpi), find_thread_wait(why)}) {
    if (cause && cause->weight > why.time.share(Doing::cpu_wait) * 0.75) found.push_back(cause);
  }
  if (!io && !has_gpus) found.push_back(find_serial_work(why));
}

}  // namespace

void add_causes(bool has_gpus, Why& why) {
  constexpr double shortest_look_seconds = 1;
  constexpr double noticeable_cpu_wait = 0.15;
  if (why.seconds < shortest_look_seconds) {
    why.notes.emplace_back("The look was too short to name a cause.");
    return;
  }
  if (auto hang = find_hang(why)) return why.causes.push_back(std::move(*hang));
  const Found crowding = find_crowding(why);
  std::vector<Found> found{crowding, find_starved_gpu(why)};
  const auto uses_a_gpu = [](const LookedNode& node) { return node.activity->gpu_percent.has_value(); };
  if (!crowding) add_causes_of_waiting(why, has_gpus || std::ranges::any_of(why.nodes, uses_a_gpu), found);
  if (!crowding && why.time.share(Doing::cpu_wait) > noticeable_cpu_wait)
    why.notes.emplace_back("The job waited for CPUs that other programs on its nodes were using.");
  for (auto& cause : found) {
    if (cause) why.causes.push_back(std::move(*cause));
  }
  // A starved GPU costs more than the cores that starve it.
  std::ranges::stable_sort(why.causes, std::greater(), [](const Cause& cause) {
    return std::pair(cause.id == "gpu-starved", cause.weight);
  });
}

}  // namespace jobperf
