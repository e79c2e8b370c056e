#pragma once

#include <cstdint>
#include <map>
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
  // The same, but it may still list some that have ended. While the job starts no process, it costs little.
  std::vector<int> find_with_ended(double time);

 private:
  enum class Kin : std::uint8_t {
    member,
    other_job,  // whatever its environment says: the parts of a heterogeneous job share one id
    stranger,
    undecided,
    launching,  // undecided too, but what it starts meanwhile is not the job's
  };

  bool only_strangers_have_come();
  Kin judge(int pid);
  Kin examine(int pid);
  Kin examine_outsider(const ProcessStat& process, Kin parent);

  Procfs procfs_;
  JobScope scope_;
  std::map<int, Kin> judged_;
  int newest_pid_ = 0;  // on the node; 0 where the kernel does not tell
  int listed_pid_ = 0;  // the last list has judged all up to this one
  double listed_time_ = 0;
  std::vector<int> found_;
};

}  // namespace jobperf::probe
