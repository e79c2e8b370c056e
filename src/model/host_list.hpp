#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobperf {

// "n[01-03,7],gpu1" as its names. Empty if it is malformed or names more than 200,000 hosts.
std::optional<std::vector<std::string>> expand_hosts(std::string_view list);

// The reverse, keeping the order.
std::string compress_hosts(const std::vector<std::string>& names);

}  // namespace jobperf
