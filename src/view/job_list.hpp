#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "analysis/tally.hpp"
#include "view/style.hpp"

// The rows are groups if `group_by` is not empty, and jobs otherwise.
namespace jobperf::view {

std::string text_list(const std::vector<Listed>& rows, const std::string& group_by, const Style& style);
std::string csv_list(const std::vector<Listed>& rows, const std::string& group_by);

// By their names in CSV and JSON.
std::array<std::pair<const char*, Figure>, 14> named_figures(const Tally& tally);

}  // namespace jobperf::view
