#include "probe/activity_probe.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "os/system.hpp"

namespace jobperf::probe {
namespace {

constexpr size_t most_followed_threads = 4096;
constexpr size_t most_told_processes = 512;

void add_crowding(const std::map<std::vector<int>, double>& seconds_by_cpus, NodeActivity& node) {
  std::set<int> allowed;
  for (const auto& [cpus, seconds] : seconds_by_cpus) {
    allowed.insert(cpus.begin(), cpus.end());
    node.runnable_threads += seconds / node.seconds;
    node.crowded_threads += std::max(0.0, (seconds / node.seconds) - static_cast<double>(cpus.size()));
  }
  node.allowed_cpus = static_cast<double>(allowed.size());
  node.crowded_threads = std::max(node.crowded_threads, node.runnable_threads - node.allowed_cpus);
}

}  // namespace

void ActivityProbe::add(const Census& census, double time) {
  last_ = {.cpu_seconds = census.cpu_seconds, .thrash_seconds = census.thrash_seconds};
  last_time_ = time;
  if (first_time_ == 0) {
    first_ = last_;
    first_time_ = time;
  }
  for (const ProcessStat& stat : census.workers) {
    const auto known = by_pid_.find(stat.pid);
    FollowedProcess* process = known == by_pid_.end() ? nullptr : known->second;
    if (process == nullptr || process->stat().start_ticks != stat.start_ticks) {
      // The scheduler may keep a placeholder of its own among the job's processes.
      if (processes_.size() >= most_followed_threads || procfs_.real_uid(stat.pid) != os::user_id()) continue;
      process = by_pid_[stat.pid] = &processes_.emplace_back(procfs_, stat, time);
    }
    thread_count_ -= process->thread_count();
    process->update(stat, most_followed_threads - thread_count_ - process->thread_count(), time);
    thread_count_ += process->thread_count();
  }
}

std::vector<StackWish> ActivityProbe::poll(double time) {
  std::vector<StackWish> wishes;
  for (auto& process : processes_) {
    const size_t earlier = wishes.size();
    process.poll(time, wishes);
    for (size_t index = earlier; index < wishes.size(); ++index)
      by_sampled_thread_[wishes[index].thread] = &process;
  }
  return wishes;
}

void ActivityProbe::add_sample(int thread, CodeKind kind, bool follows_system_call, std::string_view name,
                               double time) {
  if (const auto process = by_sampled_thread_.find(thread); process != by_sampled_thread_.end())
    process->second->add_sample(thread, kind, follows_system_call, name, time);
}

double ActivityProbe::largest_team() const {
  double largest = 0;
  std::map<int, double> pools;  // by their parent
  for (const auto& process : processes_) {
    largest = std::max(largest, process.team_size());
    const bool lasts = process.followed_seconds() > (last_time_ - first_time_) * 0.75;
    if (process.stat().is_forked_copy && lasts && !process.only_waits())
      largest = std::max(largest, ++pools[process.stat().parent]);
  }
  return largest;
}

std::set<int> ActivityProbe::ancestors_of_launchers() const {
  std::set<int> ancestors;
  for (const auto& process : processes_) {
    if (!process.is_launcher()) continue;
    for (int pid = process.stat().parent; by_pid_.contains(pid) && ancestors.insert(pid).second;)
      pid = by_pid_.at(pid)->stat().parent;
  }
  return ancestors;
}

NodeActivity ActivityProbe::activity() const {
  NodeActivity node{.end_time = last_time_,
                    .seconds = std::max(last_time_ - first_time_, 1e-3),
                    .team_size = largest_team(),
                    .thrash_seconds = last_.thrash_seconds - first_.thrash_seconds};
  const std::set<int> drivers = ancestors_of_launchers();
  std::map<std::vector<int>, double> seconds_by_cpus;
  double unseen_seconds = last_.cpu_seconds - first_.cpu_seconds;
  for (const auto& process : processes_) {
    if (process.only_waits()) continue;
    process.add_demand(seconds_by_cpus);
    unseen_seconds -= process.run_seconds();
    node.time.add(node.processes.emplace_back(process.activity()).time);
    // What it has launched may be at work where this look cannot see.
    if (drivers.contains(process.stat().pid)) node.processes.back().still_seconds = 0;
  }
  node.time[Doing::compute] += std::max(0.0, unseen_seconds);
  node.time[Doing::idle] = 0;
  add_crowding(seconds_by_cpus, node);
  std::ranges::stable_sort(node.processes, std::greater(), [](const ProcessActivity& process) {
    return process.time.total() - process.time[Doing::idle];
  });
  node.processes.resize(std::min(node.processes.size(), most_told_processes));
  return node;
}

}  // namespace jobperf::probe
