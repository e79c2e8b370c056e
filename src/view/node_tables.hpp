#pragma once

#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "view/style.hpp"

namespace jobperf::view {

struct NodeRow {
  std::string label;
  const NodeReport* node;
};

// The nodes of the job, or of its parts with each part's id in the label.
std::vector<NodeRow> node_rows(const Report& report);

// The whole-job and the current table, as far as they apply.
std::string node_sections(const Report& report, bool all_rows, const Style& style);

// "seen for 19 %", of a share of the run.
std::string seen_for(double coverage);

}  // namespace jobperf::view
