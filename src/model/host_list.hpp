#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf {

inline constexpr size_t most_hosts = 200'000;

// How many names a list stands for, without making them. Empty if it is malformed.
std::optional<double> count_hosts(std::string_view list);

// "n[01-03,7],gpu1" as its names. Empty if it is malformed or names more than most_hosts.
std::optional<std::vector<std::string>> expand_hosts(std::string_view list);

// The reverse, keeping the order.
std::string compress_hosts(const std::vector<std::string>& names);

// Ascending numbers as "0-3,8".
std::string compress_numbers(const std::vector<std::int64_t>& numbers);

}  // namespace jobperf
