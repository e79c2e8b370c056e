#pragma once

#include <map>
#include <string>

#include "probe/cgroup_place.hpp"

namespace jobperf::probe {

// Under cgroup v2 the scheduler's daemon for each step sits inside the job's cgroup. Its CPU time is not the
// job's: no other source counts it.
class SupervisorCgroups {
 public:
  // The daemons' CPU time in all steps seen so far. `name` is the daemon's cgroup below a step.
  double cpu_seconds(const CgroupPlace& job, const std::string& name, const std::string& skipped_step);

 private:
  std::map<std::string, double> living_;
  double ended_ = 0;
};

}  // namespace jobperf::probe
