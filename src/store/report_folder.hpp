#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"

// The folder of jobperfd's reports: USER/JOB/NODE-START.json, and the same as .txt.
namespace jobperf::store {

struct ReportPath {
  std::string user_folder;
  std::string job_folder;
  std::string stem;
};

ReportPath report_path_of(const DaemonReport& report);

struct DaemonReports {
  std::vector<DaemonReport> reports;
  std::vector<std::string> problems;  // a sentence for each file that is left out
};

// The reports of all attempts, and of other jobs that had the same id. There are none if we may not read
// them, or if the user's folder belongs to someone else.
DaemonReports read_daemon_reports(const std::string& folder, const std::string& user,
                                  const std::string& raw_id);

// The short ids of a user's jobs, but for those in `known`, that have had a report since that time.
std::vector<std::string> reported_job_ids(const std::string& folder, const std::string& user,
                                          double since_time, const std::set<std::string>& known);

}  // namespace jobperf::store
