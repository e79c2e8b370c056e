#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"
#include "model/job.hpp"

// What jobperfd's reports alone say of a job that the scheduler has forgotten.
namespace jobperf::sources {

// The newest job among them.
std::optional<Job> job_of_reports(const std::vector<DaemonReport>& reports);
// Each attempt on that cluster, newest first.
std::vector<Job> attempts_of_reports(std::vector<DaemonReport> reports, const std::string& engine,
                                     const std::string& cluster);

}  // namespace jobperf::sources
