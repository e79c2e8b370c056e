#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/tally.hpp"
#include "analysis/workload.hpp"

namespace jobperf {

inline constexpr auto group_keys =
    std::to_array<std::string_view>({"workload", "user", "account", "partition", "name", "state"});
inline constexpr auto sort_keys =
    std::to_array<std::string_view>({"waste", "memory-waste", "gpu-waste", "core-hours", "walltime", "time",
                                     "cpu", "memory", "gpu", "start", "id", "name"});

// Adds jobs up as they arrive, by one of group_keys.
class Groups {
 public:
  explicit Groups(std::string key) : key_(std::move(key)) {}

  void add(const Report& report);
  // A row for each group.
  std::vector<Listed> take_rows();

 private:
  std::string key_;
  std::map<std::string, Tally> tallies_;
  std::map<WorkloadName, Workload> workloads_;
};

// By one of sort_keys, the worst or largest first; rows without that figure come last. By id if it is empty.
void sort_listed(std::vector<Listed>& rows, std::string_view key);

}  // namespace jobperf
