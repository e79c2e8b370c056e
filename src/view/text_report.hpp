#pragma once

#include <string>

#include "analysis/report.hpp"
#include "view/style.hpp"

namespace jobperf::view {

struct TextOptions {
  bool steps = false;
  bool processes = false;
  bool all_rows = false;  // even for hundreds of nodes or tasks
};

std::string text_report(const Report& report, const TextOptions& options, const Style& style);

// The summary in one line.
std::string headline(const Report& report, const Style& style);

}  // namespace jobperf::view
