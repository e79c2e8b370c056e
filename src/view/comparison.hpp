#pragma once

#include <string>

#include "analysis/comparison.hpp"
#include "view/style.hpp"
#include "view/workload_list.hpp"

namespace jobperf::view {

std::string text_comparison(const Comparison& comparison, const Style& style);
std::string csv_comparison(const Comparison& comparison);

// By their names in CSV and JSON.
NamedTexts compared_texts(const ComparedRun& run);
NamedFigures compared_figures(const ComparedRun& run);

}  // namespace jobperf::view
