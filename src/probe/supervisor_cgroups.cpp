#include "probe/supervisor_cgroups.hpp"

#include "os/file.hpp"
#include "probe/cgroup.hpp"

namespace jobperf::probe {

double SupervisorCgroups::cpu_seconds(const CgroupPlace& job, const std::string& name,
                                      const std::string& skipped_step) {
  if (job.version != 2 || name.empty()) return 0;
  std::map<std::string, double> living;
  double total = 0;
  for (const auto& step : os::list_folders(job.cpu_folder)) {
    const auto seconds =
        step == skipped_step ? std::nullopt : open_cgroup(job.child(step).child(name))->cpu_seconds();
    if (seconds) total += living[step] = *seconds;
  }
  for (const auto& [step, seconds] : living_) {
    if (!living.contains(step)) ended_ += seconds;
  }
  living_ = std::move(living);
  return ended_ + total;
}

}  // namespace jobperf::probe
