#include "probe/own_cgroup.hpp"

#include "probe/cgroup.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {
namespace {

CgroupPlace own_job_place(const JobScope& scope, const std::string& root) {
  const Procfs procfs(root);
  return locate_job_cgroup(procfs.own_file("cgroup"), procfs.own_file("mountinfo"), scope, root);
}

}  // namespace

std::optional<double> memory_room_bytes(const JobScope& scope, const std::string& root) {
  const auto job = open_cgroup(own_job_place(scope, root));
  const auto memory = job ? job->memory() : std::nullopt;
  const auto limit = job ? job->memory_limit_bytes() : std::nullopt;
  if (!memory || !limit) return std::nullopt;
  // Version 1 does not say how much of the kernel's memory is only a cache of file names.
  const double kernel_bytes =
      memory->kernel_bytes - memory->reclaimable_kernel_bytes.value_or(memory->kernel_bytes);
  return *limit - memory->held_bytes() - kernel_bytes;
}

bool own_step_had_memory_kill(const JobScope& scope, const std::string& root) {
  const CgroupPlace place = own_job_place(scope, root);
  const auto step = open_cgroup(scope.step_cgroup_prefix.empty() ? place : place.child(place.own_step));
  Sample sample;
  if (step) step->add_events(sample, true);
  return sample.values[Metric::oom_kills].value_or(0) > 0;
}

}  // namespace jobperf::probe
