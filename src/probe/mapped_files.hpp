#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/units.hpp"
#include "probe/procfs.hpp"

namespace jobperf::probe {

// Less than this is the code of programs and libraries, which a node's jobs share.
inline constexpr double least_mapped_data_bytes = 64 * mib;

// The files that a job's processes have mapped and touched. A cgroup is not charged for those that were in
// the cache already, but on another node the job would need room for them.
class MappedFiles {
 public:
  void find(const Procfs& procfs, const std::vector<ProcessStat>& processes);
  // Reads again only the few processes that map much. Each file counts once.
  double bytes(const Procfs& procfs) const;

 private:
  struct Mapper {
    double bytes = 0;
    std::string largest_file;  // those with the same one are taken to share all that they map
    double bytes_when_named = 0;
  };

  std::map<int, Mapper> mappers_;   // by pid
  std::vector<int> large_mappers_;  // for each large file, the process that has most of it
  double small_bytes_ = 0;
};

}  // namespace jobperf::probe
