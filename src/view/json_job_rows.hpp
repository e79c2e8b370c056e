#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/workload.hpp"

namespace jobperf::view {

// The page's list of jobs: a short row for each, written as they arrive. docs/web.md describes it.
class JobRowsJson {
 public:
  void add(const Report& report);
  // Whether that very attempt has a row, and has ended since it was seen.
  bool has_ended(const Job& job) const { return ended_.contains({job.id, job.submit_time}); }
  std::string finish(const std::vector<Listed>& workloads, const std::vector<std::string>& problems) const;

 private:
  std::string rows_;
  std::map<WorkloadName, size_t> workload_ids_;
  std::set<std::pair<std::string, std::optional<double>>> ended_;
};

}  // namespace jobperf::view
