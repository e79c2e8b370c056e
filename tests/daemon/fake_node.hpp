#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/hook_events.hpp"
#include "daemon/job_table.hpp"
#include "store/daemon_report_json.hpp"
#include "support/fake_root.hpp"

namespace jobperf::daemon {

inline constexpr int alice_uid = 61001;
inline constexpr int bob_uid = 61002;

// A compute node with cgroup v2, as files and a clock, and jobperfd's job table on it.
class FakeNode {
 public:
  static constexpr double epoch = 1'800'000'000;  // when a test begins
  struct Step {
    std::string job;
    int daemon = 0;
    int task = 0;
  };

  FakeNode() {
    set_boot_id("first");
    start_daemon();
  }

  System system() {
    return {root.path(), [this] { return now; }, [] { return boot_time; }, user_name};
  }
  void start_daemon() {
    const auto keep = [this](const DaemonReport& report) {
      reports.push_back(store::parse_daemon_report(store::to_json(report)));
    };
    table = std::make_unique<JobTable>(settings, keep, system());
  }
  void kill_daemon() { table.reset(); }
  void set_boot_id(const std::string& id) const {
    root.write({{"/proc/sys/kernel/random/boot_id", id + "\n"}});
  }

  void reboot() {
    kill_daemon();
    for (int pid = first_pid; pid < next_pid_; ++pid) end_process(pid);
    set_boot_id("second");
    start_daemon();
  }

  // Lets one interval pass, and does what the service then does.
  void tick() {
    now += settings.interval_seconds;
    table->look();
    table->sample();
  }

  void hook(LocalJob job, const char* ending) const {
    DaemonReport event = unsampled_report(std::move(job), "", now);
    event.ending = ending;
    table->handle(event);
    table->look();
  }
  void prolog(const std::string& job) const { hook({.engine = "slurm", .id = job, .uid = alice_uid}, ""); }
  void epilog(const std::string& job) const {
    hook({.engine = "slurm", .id = job, .uid = alice_uid}, epilog_ending);
  }

  // `environment` has a line for each variable.
  int start_process(const std::string& name, int parent, int uid, const std::string& title,
                    std::string environment = "", const std::string& cgroup = "/") {
    const int pid = next_pid_++;
    const auto ticks = std::llround((now - boot_time) * static_cast<double>(sysconf(_SC_CLK_TCK)));
    const std::string folder = "/proc/" + std::to_string(pid);
    std::ranges::replace(environment, '\n', '\0');
    root.write({{folder + "/stat", fmt::format("{} ({}) S {} 0 {} 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 {} 0 0\n",
                                               pid, name, parent, pid, ticks)},
                {folder + "/status", fmt::format("Name:\t{}\nUid:\t{}\t{}\n", name, uid, uid)},
                {folder + "/cmdline", title + '\0'},
                {folder + "/environ", environment + '\0'},
                {folder + "/cgroup", "0::" + cgroup + "\n"}});
    return pid;
  }
  void end_process(int pid) const {
    std::filesystem::remove_all(root.path() + "/proc/" + std::to_string(pid));
  }

  // As Slurm does, the job's first step makes its cgroup, and the last one removes it.
  Step start_step(const std::string& job, const std::string& name, const std::string& environment = "") {
    if (steps_[job]++ == 0) set_usage(job, 0, 0);
    const int daemon = start_process("slurmstepd", 1, 0, fmt::format("slurmstepd: [{}.{}]", job, name));
    const int task = start_process("work", daemon, alice_uid, "work", environment,
                                   fmt::format("/job_{}/step_{}", job, name));
    if (table) table->look();
    return {job, daemon, task};
  }

  void end_step(const Step& step) {
    end_process(step.task);
    if (table) table->processes_ended({step.task});
    end_process(step.daemon);
    if (--steps_[step.job] == 0) remove_cgroup(step.job, step.task);
    if (table) table->look();
  }

  // The CPU time is that of the job's present cgroup.
  void set_usage(const std::string& job, int cpu_seconds, int memory_bytes) const {
    root.write({{cgroup_of(job) + "/cpu.stat", fmt::format("usage_usec {}000000\n", cpu_seconds)},
                {cgroup_of(job) + "/memory.stat", fmt::format("anon {}\nfile 0\n", memory_bytes)},
                {cgroup_of(job) + "/memory.max", "1000000\n"}});
  }

  FakeRoot root{{{"/proc/self/mountinfo", "30 20 0:26 / /cgroup rw - cgroup2 cgroup2 rw\n"}}};
  config::Service settings{.node = "n1", .state_folder = root.path()};
  UserNames::LookUp user_name = [](std::int64_t uid) { return uid == alice_uid ? "alice" : "bob"; };
  double now = epoch;
  std::vector<DaemonReport> reports;  // of ended jobs, as read back from their files
  std::unique_ptr<JobTable> table;

 private:
  static constexpr double boot_time = epoch - 1000;
  static constexpr int first_pid = 5'000'000;  // beyond any real one

  static std::string cgroup_of(const std::string& job) { return "/cgroup/job_" + job; }

  // The open files of a removed cgroup give nothing. The folder is kept aside, so that its inode is not
  // reused.
  void remove_cgroup(const std::string& job, int unique) const {
    root.write({{cgroup_of(job) + "/cpu.stat", ""}, {cgroup_of(job) + "/memory.stat", ""}});
    std::filesystem::rename(root.path() + cgroup_of(job), fmt::format("{}/removed-{}", root.path(), unique));
  }

  int next_pid_ = first_pid;
  std::map<std::string, int> steps_;  // how many run, by job
};

}  // namespace jobperf::daemon
