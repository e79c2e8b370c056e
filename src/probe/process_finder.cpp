#include "probe/process_finder.hpp"

#include <algorithm>
#include <utility>

#include "probe/kernel_text.hpp"

namespace jobperf::probe {

ProcessFinder::ProcessFinder(Procfs procfs, JobScope scope)
    : procfs_(std::move(procfs)), scope_(std::move(scope)) {
  if (scope_.root_pid == 0) return;
  // When a shell execs its last command, that command inherits the shell's children.
  for (const int pid : procfs_.children(scope_.root_pid)) judged_[pid] = Kin::other_job;
}

std::vector<int> ProcessFinder::find() {
  auto pids = procfs_.pids();
  std::ranges::sort(pids);
  std::erase_if(judged_, [&](const auto& entry) {
    return entry.second >= Kin::undecided || !std::ranges::binary_search(pids, entry.first);
  });
  std::erase_if(pids, [&](int pid) { return judge(pid) != Kin::member; });
  found_ = pids;
  return pids;
}

// Listing /proc takes milliseconds on a node of many cores, each of which has its kernel threads. So between
// two lists, only the pids that were handed out meanwhile are tried. A process appears a moment after it has
// got its pid, so they count from the call before the list.
std::vector<int> ProcessFinder::find_with_ended(double time) {
  constexpr double longest_pause_seconds = 10;
  const std::string text = procfs_.system_file("sys/kernel/ns_last_pid");
  const auto pid_before = std::exchange(newest_pid_, static_cast<int>(single_value(text).value_or(0)));
  if (time < listed_time_ + longest_pause_seconds && only_strangers_have_come()) return found_;
  find();
  listed_time_ = time;
  listed_pid_ = pid_before;
  return found_;
}

bool ProcessFinder::only_strangers_have_come() {
  constexpr int most_tried = 256;
  if (listed_pid_ == 0 || newest_pid_ < listed_pid_ || newest_pid_ > listed_pid_ + most_tried) return false;
  for (int pid = listed_pid_ + 1; pid <= newest_pid_; ++pid) {
    // A thread has a pid too, but no such clock.
    const bool is_new = !std::ranges::binary_search(found_, pid) && procfs_.exact_cpu_seconds(pid);
    if (is_new && judge(pid) == Kin::member) return false;
  }
  return std::ranges::all_of(judged_, [](const auto& entry) { return entry.second < Kin::undecided; });
}

ProcessFinder::Kin ProcessFinder::judge(int pid) {
  const auto [entry, is_new] = judged_.try_emplace(pid, Kin::undecided);
  if (is_new) entry->second = examine(pid);
  return entry->second;
}

ProcessFinder::Kin ProcessFinder::examine(int pid) {
  if (pid == scope_.root_pid) return Kin::member;
  const auto process = procfs_.stat(pid);
  if (!process) return Kin::undecided;

  if (procfs_.is_supervisor(*process, scope_)) {
    const auto title = procfs_.file(pid, "cmdline");
    if (title.starts_with(scope_.supervisor_title)) return Kin::member;
    // A supervisor takes its title a moment after it starts.
    return title.starts_with(scope_.supervisor_name + ":") ? Kin::other_job : Kin::undecided;
  }

  const Kin parent = process->parent > 0 ? judge(process->parent) : Kin::stranger;
  if (parent == Kin::member || parent == Kin::other_job) return parent;
  return scope_.environment_entry.empty() ? parent : examine_outsider(*process, parent);
}

ProcessFinder::Kin ProcessFinder::examine_outsider(const ProcessStat& process, Kin parent) {
  if (procfs_.has_environment_entry(process.pid, scope_.environment_entry)) return Kin::member;
  if (process.session > 0 && process.session != process.pid && judge(process.session) == Kin::member)
    return Kin::member;
  // Until the launcher's child has become a job's program, its environment cannot be read.
  const bool was_launched = !scope_.launcher_name.empty() &&
                            procfs_.stat(process.parent).value_or(ProcessStat{}).name == scope_.launcher_name;
  if (was_launched && procfs_.file(process.pid, "environ").empty()) return Kin::launching;
  return parent == Kin::launching ? Kin::stranger : parent;
}

}  // namespace jobperf::probe
