#pragma once

#include <string>
#include <string_view>
#include <vector>

// Numbers in order of time, as the small differences between them. NaN stands for a missing one.
namespace jobperf::store {

std::string encode_column(const std::vector<double>& values);
std::vector<double> decode_column(std::string_view bytes, size_t rows);

}  // namespace jobperf::store
