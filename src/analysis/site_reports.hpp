#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/daemon_report.hpp"
#include "model/job.hpp"

namespace jobperf {

// Gives each ended attempt the node summaries that its reports make. Those of namesakes are passed over.
void add_site_reports(const std::vector<DaemonReport>& reports, Job& job);

// The peak of a task, by accounting, if that is far above what jobperfd sampled and the kernel allows for it.
Figure peak_between_samples(const Job& job);

// What the reports alone say of the newest job among them, where the scheduler has forgotten it.
std::optional<Job> job_of_site_reports(const std::vector<DaemonReport>& reports);

struct ReportedAttempt {
  Job job;
  std::vector<DaemonReport> reports;
};

// The same for each attempt on that cluster, newest first.
std::vector<ReportedAttempt> attempts_of_site_reports(std::vector<DaemonReport> reports,
                                                      const std::string& engine, const std::string& cluster);

}  // namespace jobperf
