#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "analysis/site_reports.hpp"
#include "model/job.hpp"
#include "scheduler/scheduler.hpp"

// What the site's jobperfd has left of ended jobs, where a folder is configured. A failure is only a warning.
namespace jobperf::cli {

bool site_keeps_reports();

void add_site_reports(JobSet& set, Scheduler* scheduler);

// One of the user's own jobs, by the reports alone.
std::optional<JobSet> job_from_site_reports(const std::string& id);

// The cluster's other ended jobs, by the reports alone. Some may not match the query. The ids are short ones.
void list_from_site_reports(const JobQuery& query, const Census& census, std::set<std::string> listed_ids,
                            const std::function<void(ReportedAttempt)>& visit);

}  // namespace jobperf::cli
