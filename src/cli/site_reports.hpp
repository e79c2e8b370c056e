#pragma once

#include <optional>
#include <set>
#include <string>

#include "model/job.hpp"
#include "scheduler/scheduler.hpp"

// What the site's jobperfd has left of ended jobs, where a folder is configured. A failure is only a warning.
namespace jobperf::cli {

bool site_keeps_reports();

void add_site_reports(JobSet& set, Scheduler* scheduler);

// One of the user's own jobs, by the reports alone.
std::optional<JobSet> job_from_site_reports(const std::string& id);

// The jobs whose short ids are not known yet, by the reports alone. Some may not match the query.
void list_from_site_reports(const JobQuery& query, const std::set<std::string>& known_ids,
                            const JobVisitor& visit);

}  // namespace jobperf::cli
