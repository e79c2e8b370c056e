#include "daemon/job_finder.hpp"

#include <dirent.h>

#include <memory>
#include <utility>

#include "model/text.hpp"
#include "os/file.hpp"
#include "probe/cgroup_place.hpp"

namespace jobperf::daemon {

std::vector<Sighting> JobFinder::look() {
  list_processes();
  for (const auto& [pid, known] : known_) {
    if (!known.is_settled) examined(pid);
  }
  return std::exchange(sightings_, {});
}

void JobFinder::list_processes() {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir((system_->root + "/proc").c_str()), closedir);
  if (!folder) return;
  ++looks_;
  while (const dirent* entry = readdir(folder.get())) {
    const auto pid = parse_integer(entry->d_name);
    if (!pid) continue;
    Known& known = known_[static_cast<int>(*pid)];
    if (known.inode != entry->d_ino) known = {.inode = entry->d_ino};
    known.look = looks_;
    known.was_examined = false;
  }
  std::erase_if(known_, [&](const auto& entry) { return entry.second.look != looks_; });
}

const JobFinder::Known* JobFinder::examined(int pid) {
  const auto found = known_.find(pid);
  if (found == known_.end()) return nullptr;
  Known& known = found->second;
  if (!known.is_settled && !std::exchange(known.was_examined, true)) known.is_settled = examine(pid, known);
  return &known;
}

// Returns false if a later look may tell more.
bool JobFinder::examine(int pid, Known& known) {
  constexpr double youth_seconds = 2;
  const auto process = procfs_.stat(pid);
  if (!process) return false;
  const Known* parent = examined(process->parent);
  if (parent != nullptr && parent->daemon_of != nullptr) {
    // Until it runs a program of its own, it may not yet be the user's, nor in the job's cgroup.
    if (process->is_forked_copy || process->state == 'Z' || !procfs_.has_command_line(pid)) return false;
    examine_child(*process, *parent->daemon_of);
    return true;
  }
  for (const NodeAgent* agent : node_agents()) {
    if (process->name != agent->daemon_name() || procfs_.real_uid(pid) != 0) continue;
    if (agent->has_daemon_per_step() && !examine_daemon(*process, *agent)) return false;
    known.daemon_of = agent;
    return true;
  }
  return system_->time() - start_time_of(*process, system_->boot_time()) > youth_seconds;
}

bool JobFinder::examine_daemon(const probe::ProcessStat& process, const NodeAgent& agent) {
  const auto step = agent.step_of(procfs_.file(process.pid, "cmdline"), Variables(""));
  if (!step) return false;  // it takes its title a moment after it starts
  Sighting sighting{&agent,      *step, {.engine = std::string(agent.engine()), .id = step->job_id},
                    process.pid, true,  start_time_of(process, system_->boot_time())};
  if (step->is_placeholder) {
    const std::string cgroups = procfs_.file(process.pid, "cgroup");
    sighting.job.uid = agent.owner_in(cgroups);
    sighting.keeps_cgroup = cgroups.starts_with("0::");
  }
  sightings_.push_back(std::move(sighting));
  return true;
}

void JobFinder::examine_child(const probe::ProcessStat& process, const NodeAgent& agent) {
  const Variables variables(procfs_.file(process.pid, "environ"));
  const auto step = agent.step_of(procfs_.file(process.parent, "cmdline"), variables);
  auto uid = procfs_.real_uid(process.pid);
  if (!step || !uid) return;
  if (uid == 0 && !agent.has_daemon_per_step() && !step->spans_job) return;
  // Root's own helpers, such as prologs, may say for whom they work.
  if (uid == 0 && agent.has_daemon_per_step()) uid = agent.job_of_hook(variables).value_or(LocalJob()).uid;
  if (!uid) uid = agent.owner_in(procfs_.file(process.pid, "cgroup"));

  // Where only the environment names the job, the user may have made it up.
  const std::string witness = agent.witness_file(step->job_id);
  const auto exists = [&](const std::string& path) { return os::exists(system_->root + path); };
  if (!witness.empty() && !exists(witness) && exists(witness.substr(0, witness.rfind('/')))) return;
  LocalJob job = agent.job_of_process(variables);
  job.id = step->job_id;
  job.uid = uid;
  if (!job.array_task.starts_with(job.id + "_")) job.array_task.clear();
  sightings_.push_back({&agent, *step, std::move(job), process.pid, false,
                        start_time_of(process, system_->boot_time()),
                        agent.has_daemon_per_step() ? process.parent : 0});
}

std::optional<int> JobFinder::attached_process(const JobScope& scope) {
  if (scope.job_cgroup_patterns.empty()) return std::nullopt;
  const std::string mounts = procfs_.own_file("mountinfo");
  for (auto& [pid, known] : known_) {
    if (!known.belongs_to_root) known.belongs_to_root = procfs_.real_uid(pid).value_or(0) == 0;
    if (!*known.belongs_to_root &&
        probe::locate_job_cgroup(procfs_.file(pid, "cgroup"), mounts, scope, system_->root).version != 0)
      return pid;
  }
  return std::nullopt;
}

}  // namespace jobperf::daemon
