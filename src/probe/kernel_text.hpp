#pragma once

#include <optional>
#include <string_view>

namespace jobperf::probe {

// The number after `key` in a file of "key 123" or "key:  123 kB" lines, with kB turned into bytes.
std::optional<double> keyed_value(std::string_view text, std::string_view key);

// A file that holds one number.
std::optional<double> single_value(std::string_view text);

}  // namespace jobperf::probe
