#pragma once

#include <string>
#include <vector>

#include "analysis/report.hpp"
#include "model/recording.hpp"
#include "view/style.hpp"

// Tables with a row for each job, task, attempt or step. A section with no rows is empty.
namespace jobperf::view {

std::string parts_section(const Report& report, bool all_rows, const Style& style);
std::string attempts_section(const Report& report, const Style& style);
std::string steps_section(const Report& report, const Style& style);

// For a user who named no job.
std::string job_choice(const std::vector<Report>& reports, const Style& style);

std::string recordings_list(const std::vector<RecordingSummary>& summaries, const std::string& path,
                            const Style& style);

}  // namespace jobperf::view
