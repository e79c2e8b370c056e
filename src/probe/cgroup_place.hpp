#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/sampler_options.hpp"

namespace jobperf::probe {

// Where a job's cgroup is. Under v1 each controller has a tree of its own, and any of them may be unused.
struct CgroupPlace {
  int version = 0;  // 0 without a job cgroup
  std::string cpu_folder;
  std::string memory_folder;
  std::string process_folder;
  std::string own_step;  // the job's child that holds the process from which it was found

  CgroupPlace child(const std::string& name) const;
};

// Finds the job's cgroup from a process in it.
// The texts are /proc/PID/cgroup and /proc/PID/mountinfo; `root` goes before every mount point.
CgroupPlace locate_job_cgroup(std::string_view cgroups, std::string_view mounts, const JobScope& scope,
                              const std::string& root);

// Lists the folder and all folders below it, except its child `skipped`.
std::vector<std::string> cgroup_tree(const std::string& folder, const std::string& skipped = "");

std::vector<int> cgroup_processes(const std::string& folder, const std::string& skipped);

}  // namespace jobperf::probe
