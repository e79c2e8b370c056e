#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "analysis/tally.hpp"
#include "view/style.hpp"

// The rows are groups if `group_by` is not empty, and jobs otherwise.
namespace jobperf::view {

inline constexpr const char* no_job_matches =
    "No job matches; --since 30d looks further back, and --user all at everyone's.\n";

std::string text_list(const std::vector<Listed>& rows, const std::string& group_by, const Style& style);
std::string csv_list(const std::vector<Listed>& rows, const std::string& group_by);

Cell hours_cell(const Figure& hours);
// With the comma before it.
std::string csv_number(const Figure& figure);

// By their names in CSV and JSON.
std::array<std::pair<const char*, Figure>, 15> named_figures(const Tally& tally);

}  // namespace jobperf::view
