#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "model/diff.hpp"
#include "view/style.hpp"

namespace jobperf::view {

// What `jobperf advise` has come to.
struct Advice {
  Suggestion suggestion;
  const std::vector<Report>* reports = nullptr;  // of the jobs that were named
  std::string script_path;
  std::string script_warning;        // that it may be another job's
  std::vector<Finding> findings;     // of all those jobs, as far as the suggestion bears them out
  std::optional<ArrayAdvice> array;  // where one array was named
  Diff diff;
  bool is_written = false;
};

std::string text_advice(const Advice& advice, const Style& style);

// For a report; empty unless its suggestion is worth showing.
std::string suggestion_section(const Report& report, const Style& style);
std::string findings_section(const std::vector<Finding>& findings, const Style& style);

// As `patch` reads it, byte for byte; on a terminal, made printable.
std::string unified_diff(const Diff& diff, const std::string& path, const Style& style);

}  // namespace jobperf::view
