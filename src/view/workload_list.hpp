#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/workload.hpp"
#include "view/style.hpp"

// `list --group-by workload`. Each row has its workload.
namespace jobperf::view {

std::string text_workloads(const std::vector<Listed>& rows, const Style& style);
std::string csv_workloads(const std::vector<Listed>& rows);

// By their names in CSV and JSON.
using NamedTexts = std::vector<std::pair<const char*, std::string>>;
using NamedFigures = std::vector<std::pair<const char*, Figure>>;
NamedTexts workload_texts(const Workload& workload);
NamedFigures workload_figures(const Workload& workload);

std::string csv_header(const NamedTexts& texts, const NamedFigures& figures);
std::string csv_row(const NamedTexts& texts, const NamedFigures& figures);

}  // namespace jobperf::view
