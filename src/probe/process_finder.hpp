#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/sampler_options.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Finds a job's processes where no cgroup lists them: the descendants of its supervisors, and those
// that carry its environment or are in a session of one that does. Each process is judged once, so the node's
// other processes cost little.
class ProcessFinder {
 public:
  ProcessFinder(Procfs procfs, JobScope scope);

  std::vector<int> find();
  // The same, but it may still list some that have ended. While no process starts on the node, it costs
  // little.
  std::vector<int> find_with_ended(double time);

 private:
  enum class Kin : std::uint8_t {
    member,
    other_job,  // whatever its environment says: the parts of a heterogeneous job share one id
    stranger,
    undecided,
    launching,  // undecided too, but what it starts meanwhile is not the job's
  };

  Kin judge(int pid);
  Kin examine(int pid);
  Kin examine_outsider(const ProcessStat& process, Kin parent);

  Procfs procfs_;
  JobScope scope_;
  std::map<int, Kin> judged_;
  std::string newest_pid_;
  double newest_pid_time_ = 0;
  std::vector<int> found_;
  double found_until_time_ = 0;
};

}  // namespace jobperf::probe
