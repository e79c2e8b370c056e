#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/tally.hpp"

namespace jobperf {

inline constexpr auto group_keys =
    std::to_array<std::string_view>({"user", "account", "partition", "name", "state"});
inline constexpr auto sort_keys =
    std::to_array<std::string_view>({"waste", "memory-waste", "gpu-waste", "core-hours", "walltime", "time",
                                     "cpu", "memory", "gpu", "start", "id", "name"});

// A row for each value of one of group_keys.
std::vector<Listed> grouped(const std::vector<Listed>& rows, std::string_view key);

// By one of sort_keys, the worst or largest first; rows without that figure come last. By id if it is empty.
void sort_listed(std::vector<Listed>& rows, std::string_view key);

}  // namespace jobperf
