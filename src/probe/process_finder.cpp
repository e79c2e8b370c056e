#include "probe/process_finder.hpp"

#include <algorithm>
#include <utility>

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
  return pids;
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
