#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/node_detail.hpp"
#include "model/sampler_options.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Reads all that a process table shows. Rates are between one reading and the next.
class DetailProbe {
 public:
  DetailProbe(Procfs procfs, JobScope scope) : procfs_(std::move(procfs)), scope_(std::move(scope)) {}

  NodeDetail read(const std::vector<ProcessStat>& processes, double time);

 private:
  struct Known {
    std::string name;
    std::string command;
    std::string step;
    double cpu_seconds = 0;
    std::optional<ProcessIo> io;
  };
  struct CpuTicks {
    double busy = 0;
    double all = 0;
  };

  Known identify(const ProcessStat& process) const;
  std::vector<CpuLoad> read_cpus(const std::set<int>& allowed);

  Procfs procfs_;
  JobScope scope_;
  double time_ = 0;
  std::map<std::pair<int, std::int64_t>, Known> known_;  // by pid and start
  std::map<int, CpuTicks> ticks_;
};

}  // namespace jobperf::probe
