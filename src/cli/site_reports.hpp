#pragma once

#include <optional>
#include <string>

#include "model/job.hpp"
#include "scheduler/scheduler.hpp"

// What the site's jobperfd has left of ended jobs, where a folder is configured. A failure is only a warning.
namespace jobperf::cli {

void add_site_reports(JobSet& set, Scheduler* scheduler);

// One of the user's own jobs, by the reports alone.
std::optional<JobSet> job_from_site_reports(const std::string& id);

}  // namespace jobperf::cli
