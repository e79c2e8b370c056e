#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job_query.hpp"

namespace jobperf::cli {

struct ListOptions {
  JobQuery query;
  std::string sort;
  std::string group_by;
  bool csv = false;
};

// "7d", "today", "2026-03-01" or "2026-03-01T08:00", as a time.
std::optional<double> parse_since(const std::string& text, double now);

// A state's full name, from any case of it or from squeue's letters; empty if there is no such state.
std::string parse_state(std::string text);

}  // namespace jobperf::cli
