#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/site_report.hpp"

// The folder of jobperfd's reports: USER/JOB/NODE-START.json, and the same as .txt.
namespace jobperf::store {

struct SiteFile {
  std::string user_folder;
  std::string job_folder;
  std::string stem;
};

SiteFile site_file_of(const SiteReport& report);

struct SiteReports {
  std::vector<SiteReport> reports;
  std::vector<std::string> problems;  // a sentence for each file that is left out
};

// Of all attempts and all namesakes. None where they are not ours to read, or not in that user's own folder.
SiteReports read_site_reports(const std::string& folder, const std::string& user, const std::string& raw_id);

// The short ids of a user's jobs, but for those in `known`, that have had a report since that time.
std::vector<std::string> reported_job_ids(const std::string& folder, const std::string& user,
                                          double since_time, const std::set<std::string>& known);

}  // namespace jobperf::store
