#include "probe/followed_process.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "model/text.hpp"
#include "model/units.hpp"
#include "os/system.hpp"

namespace jobperf::probe {
namespace {

// A thread that runs for less than this share of the time is a helper, whose sleep is no idleness.
constexpr double least_working_share = 0.02;

std::optional<int> rank_in(std::string_view environment) {
  const auto number = [&](std::string_view name) {
    return parse_integer(value_in(environment, '\0', name).value_or(""));
  };
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "RANK"}) {
    if (const auto rank = number(name)) return static_cast<int>(*rank);
  }
  // A batch script has this variable too.
  const auto task = number("SLURM_STEP_NUM_TASKS") > 1 ? number("SLURM_PROCID") : std::nullopt;
  return task ? std::optional(static_cast<int>(*task)) : std::nullopt;
}

bool maps_openmp(std::string_view maps) {
  return contains(maps, "/libgomp") || contains(maps, "/libomp.") || contains(maps, "/libiomp");
}

template <class Counts>
auto most_frequent(const Counts& counts) {
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return most == counts.end() ? typename Counts::key_type() : most->first;
}

template <class Counts>
void count_name(std::string_view name, Counts& counts) {
  constexpr size_t most_names = 64;
  if (name.empty()) return;
  if (const auto known = counts.find(name); known != counts.end()) {
    ++known->second;
    return;
  }
  // A name that takes the rarest one's place also takes its count, so a frequent one cannot be kept out.
  double count = 1;
  if (counts.size() >= most_names)
    count +=
        counts.extract(std::ranges::min_element(counts, {}, [](const auto& entry) { return entry.second; }))
            .mapped();
  counts.emplace(name, count);
}

}  // namespace

FollowedProcess::FollowedProcess(const Procfs& procfs, ProcessStat process, double time)
    : procfs_(&procfs),
      stat_(std::move(process)),
      rank_(rank_in(procfs.file(stat_.pid, "environ"))),
      first_faults_(stat_.own_faults),
      first_io_(procfs.io(stat_.pid).value_or(ProcessIo{})),
      io_(first_io_),
      first_time_(time),
      last_time_(time),
      progress_time_(time) {}

void FollowedProcess::update(const ProcessStat& process, size_t room, double time) {
  const bool has_new_threads = threads_.empty() || process.threads != stat_.threads ||
                               std::ranges::any_of(threads_, [&](const auto& entry) {
                                 return entry.second.has_ended && entry.second.last_time > time - 2;
                               });
  stat_ = process;
  io_ = procfs_->io(stat_.pid).value_or(io_);
  if (!has_new_threads || is_launcher()) return;
  if (stat_.threads > 1 && threads_.size() <= 1) {
    const std::string maps = procfs_->file(stat_.pid, "maps");
    has_openmp_ = maps_openmp(maps);
    has_mpi_ = contains(maps, "/libmpi");
  }
  for (const auto& name : os::list_folders(procfs_->path(stat_.pid, "task"))) {
    const int id = static_cast<int>(parse_integer(name).value_or(0));
    Thread thread{.first_time = time, .last_time = time, .woken_time = time};
    if (room == 0 || threads_.contains(id) || !read(id, thread, time)) continue;
    thread.first = thread.last;
    threads_.emplace(id, std::move(thread));
    --room;
  }
}

// A thread that has not run since the last reading is still where it was, which saves three files.
bool FollowedProcess::read(int id, Thread& thread, double time) const {
  const std::string task = "task/" + std::to_string(id);
  const std::string schedstat = procfs_->file(stat_.pid, task + "/schedstat");
  std::string_view fields = schedstat;
  const double run_seconds = parse_number(take_until(fields, ' ')).value_or(0) / 1e9;
  const double cpu_wait_seconds = parse_number(take_until(fields, ' ')).value_or(0) / 1e9;
  if (run_seconds > 0 && run_seconds == thread.last.run_seconds && thread.state != 'R') return true;

  const auto stat = parse_process_stat(procfs_->file(stat_.pid, task + "/stat"));
  if (!stat || stat->state == 'Z') return false;
  const Clocks clocks{run_seconds > 0 ? run_seconds : stat->own_cpu_seconds, cpu_wait_seconds,
                      stat->own_cpu_seconds - stat->own_system_seconds, stat->own_system_seconds};
  if (clocks.run_seconds > thread.last.run_seconds || stat->state == 'R') thread.woken_time = time;
  constexpr double more_than_a_heartbeat_seconds = 0.003;
  if (clocks.run_seconds > thread.last.run_seconds + more_than_a_heartbeat_seconds) thread.busy_time = time;
  thread.last = clocks;
  thread.state = stat->state;
  thread.sleep = sleep_of(*procfs_, stat_.pid, id, stat->state);
  return true;
}

void FollowedProcess::poll(double time, std::vector<StackWish>& wishes) {
  for (auto& [id, thread] : threads_) {
    if (thread.has_ended) continue;
    thread.has_ended = !read(id, thread, time);
    if (thread.has_ended) {
      if (thread.is_sampled) wishes.push_back({0, id});
      continue;
    }
    last_time_ = thread.last_time = time;
    ThreadUse& use = thread.use;
    use.seconds = time - thread.first_time;
    use.run_seconds = thread.last.run_seconds - thread.first.run_seconds;
    use.cpu_wait_seconds = thread.last.cpu_wait_seconds - thread.first.cpu_wait_seconds;
    const double system_seconds = thread.last.system_seconds - thread.first.system_seconds;
    use.system_share = system_seconds /
                       std::max(system_seconds + thread.last.user_seconds - thread.first.user_seconds, 0.01);
    if (thread.state != 'R') ++use.sleeps[thread.sleep.cause];
    count_name(thread.sleep.file, files_);
    if (thread.sleep.cause == Sleep::io || (id == stat_.pid && thread.sleep.cause == Sleep::timer))
      progress_time_ = time;
    const bool works = thread.state == 'R' || use.run_seconds > use.seconds * least_working_share;
    if (!works || std::exchange(thread.is_sampled, true)) continue;
    thread.cpus = os::allowed_cpus(id);
    wishes.push_back({stat_.pid, id});
  }
}

void FollowedProcess::add_sample(int thread, CodeKind kind, bool follows_system_call, std::string_view name,
                                 double time) {
  const auto known = threads_.find(thread);
  if (known == threads_.end()) return;
  ThreadUse& use = known->second.use;
  ++use.samples[kind];
  if (follows_system_call) ++use.after_system_calls[kind];
  const bool computes = kind == CodeKind::serial || kind == CodeKind::parallel;
  const bool is_in_mpi =
      kind == CodeKind::mpi || kind == CodeKind::mpi_transfer || kind == CodeKind::mpi_poll;
  if (computes) count_name(name, functions_);
  if (is_in_mpi) count_name(name, mpi_calls_);
  if (is_in_mpi) mpi_time_ = time;
  const bool is_another_call = is_in_mpi && !name.empty() && name != latest_mpi_call_;
  if (is_another_call) latest_mpi_call_ = name;
  if (computes || is_another_call || kind == CodeKind::io) progress_time_ = time;
}

double FollowedProcess::run_seconds() const {
  double seconds = 0;
  for (const auto& [id, thread] : threads_) seconds += thread.use.run_seconds;
  return seconds;
}

bool FollowedProcess::is_launcher() const {
  constexpr std::array starts{"srun",  "mpirun",  "mpiexec", "orted",  "orterun",
                              "prted", "prterun", "hydra_",  "pbsdsh", "pbs_demux"};
  return std::ranges::any_of(starts, [&](const char* start) { return stat_.name.starts_with(start); });
}

bool FollowedProcess::only_waits() const {
  const auto main = threads_.find(stat_.pid);
  if (threads_.empty() || last_time_ == first_time_) return true;
  return main != threads_.end() && most_frequent(main->second.use.sleeps) == Sleep::child &&
         run_seconds() < (last_time_ - first_time_) * least_working_share;
}

// Other libraries' helper threads sleep on a timer or a socket.
double FollowedProcess::team_size() const {
  if (!has_openmp_) return 0;
  return static_cast<double>(std::ranges::count_if(threads_, [](const auto& entry) {
    return entry.second.is_sampled || entry.second.sleep.cause == Sleep::lock;
  }));
}

void FollowedProcess::add_demand(std::map<std::vector<int>, double>& seconds_by_cpus) const {
  for (const auto& [id, thread] : threads_) {
    if (!thread.cpus.empty())
      seconds_by_cpus[thread.cpus] += thread.use.run_seconds + thread.use.cpu_wait_seconds;
  }
}

ThreadHints FollowedProcess::hints_for(const Thread& thread) const {
  constexpr double copied_bytes_a_second = 500 * mib;
  constexpr double seconds_a_fault = 2e-6;
  const double share = thread.use.run_seconds / std::max(run_seconds(), 1e-3);
  const double storage_bytes = io_.storage_read_bytes - first_io_.storage_read_bytes +
                               io_.storage_written_bytes - first_io_.storage_written_bytes;
  ThreadHints hints{share * storage_bytes / copied_bytes_a_second,
                    share * (stat_.own_faults - first_faults_) * seconds_a_fault};
  if (const auto main = threads_.find(stat_.pid); main != threads_.end()) {
    hints.is_main = &thread == &main->second;
    const CodeCounts& samples = main->second.use.samples;
    const double in_regions = samples[CodeKind::parallel] + samples[CodeKind::openmp_wait];
    hints.parallel_share = in_regions / std::max(samples.by_doing().total(), 1.0);
  }
  return hints;
}

bool FollowedProcess::has_a_socket() const {
  const std::string folder = procfs_->path(stat_.pid, "fd/");
  return std::ranges::any_of(os::list_names(folder), [&](const std::string& name) {
    return os::read_link(folder + name).value_or("").starts_with("socket:");
  });
}

// MPI always has sockets, and threads that tend them.
double FollowedProcess::still_seconds() const {
  double woken_time = first_time_;
  bool listens = false;
  for (const auto& [id, thread] : threads_) {
    woken_time = std::max(woken_time, id == stat_.pid ? thread.woken_time : thread.busy_time);
    const Sleep cause = thread.sleep.cause;
    if (thread.has_ended) continue;
    if (cause == Sleep::timer || cause == Sleep::io || cause == Sleep::unknown) return 0;
    listens = listens || cause == Sleep::outside;
  }
  return listens && !has_mpi_ && has_a_socket() ? 0 : last_time_ - woken_time;
}

std::map<int, TimeSplit> FollowedProcess::split_threads(double& spin_seconds) const {
  std::map<int, TimeSplit> times;
  for (const auto& [id, thread] : threads_) {
    const ThreadHints hints = hints_for(thread);
    TimeSplit& time = times[id] = split_run_time(thread.use, hints);
    spin_seconds += time[Doing::thread_wait];
    time.add(split_waiting_time(thread.use, hints));
  }
  const double mpi_seconds = times.contains(stat_.pid) ? times[stat_.pid][Doing::mpi] : 0;
  for (auto& [id, time] : times) {
    if (id != stat_.pid && threads_.at(id).use.is_in_a_team()) wait_for_mpi_too(mpi_seconds, time);
  }
  return times;
}

ProcessActivity FollowedProcess::activity() const {
  // A rank that sends over TCP makes progress that its stacks do not show.
  constexpr double quiet_bytes_a_second = 2 * kib;
  const double seconds = last_time_ - first_time_;
  ProcessActivity activity{.pid = stat_.pid,
                           .name = stat_.name,
                           .rank = rank_,
                           .function = most_frequent(functions_),
                           .mpi_call = most_frequent(mpi_calls_),
                           .still_seconds = still_seconds(),
                           .file = most_frequent(files_),
                           .read_bytes = std::max(io_.read_bytes - first_io_.read_bytes,
                                                  io_.storage_read_bytes - first_io_.storage_read_bytes),
                           .written_bytes = io_.written_bytes - first_io_.written_bytes};
  double working_seconds = 0;
  for (auto [id, time] : split_threads(activity.spin_seconds)) {
    if (time.share(Doing::idle) < 1 - least_working_share) working_seconds += time.total();
    time[Doing::idle] = 0;
    activity.time.add(time);
    if (id == stat_.pid) activity.sleep = most_frequent(threads_.at(id).use.sleeps);
  }
  activity.time[Doing::idle] = std::max(0.0, std::max(working_seconds, seconds) - activity.time.total());
  const bool moves_data =
      activity.written_bytes > quiet_bytes_a_second * seconds ||
      std::ranges::any_of(threads_, [](const auto& entry) { return entry.second.use.copies_messages(); });
  if (!latest_mpi_call_.empty() && latest_mpi_call_ == activity.mpi_call && !moves_data &&
      activity.time.share(Doing::idle) < 0.5)
    activity.stuck_seconds = std::max(0.0, mpi_time_ - progress_time_);
  return activity;
}

}  // namespace jobperf::probe
