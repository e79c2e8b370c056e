#pragma once

#include <string>
#include <vector>

#include "analysis/comparison.hpp"
#include "analysis/report.hpp"
#include "analysis/workload.hpp"
#include "model/check.hpp"
#include "model/recording.hpp"
#include "view/advice.hpp"

// Each ends with a line break, and is ASCII. docs/json.md describes them.
namespace jobperf::view {

enum class JsonLayout : bool { indented, one_line };

std::string json_report(const Report& report, JsonLayout layout);
std::string json_reports(const std::vector<Report>& reports);
std::string json_advice(const Advice& advice);
std::string json_listed_reports(const std::vector<Listed>& rows);
std::string json_groups(const std::vector<Listed>& rows, const std::string& group_by);
std::string json_workloads(const std::vector<Listed>& rows);
std::string json_workload_advice(const std::vector<WorkloadAdvice>& all);
std::string json_comparison(const Comparison& comparison);
std::string json_checks(const std::vector<Check>& checks);
std::string json_processes(const Report& report);
std::string json_recordings(const std::vector<RecordingSummary>& summaries);

// One string, without a line break, for JSON that is written in pieces.
std::string json_text(std::string_view text);

}  // namespace jobperf::view
