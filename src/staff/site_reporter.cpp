#include "staff/site_reporter.hpp"

#include <algorithm>
#include <list>

#include "os/clock.hpp"
#include "session/judge.hpp"
#include "sources/jobperfd.hpp"

namespace jobperf::staff {

SiteReporter::SiteReporter(Thresholds thresholds, Scheduler& scheduler, SqlConnection* database,
                           sources::Context context)
    : thresholds_(std::move(thresholds)), scheduler_(&scheduler), context_(std::move(context)) {
  if (database != nullptr) database_.emplace(*database);
}

Report SiteReporter::report_on(JobSet set) {
  for_each_attempt(set.jobs, [&](Job& job) {
    if (job.has_started() && job.has_ended()) scheduler_->add_step_details(job);
  });
  std::list<std::vector<DaemonReport>> rows;  // the evidence points into them
  const Gather gather = [&](const Subject& subject) {
    std::vector<Evidence> all = gather_(subject);
    // The owner is the reader, whoever runs this.
    for (auto& evidence : all) evidence.custody = std::min(evidence.custody, Custody::reader);
    if (!database_ || !subject.job.has_ended() || std::ranges::count(all, "jobperfd", &Evidence::origin) > 0)
      return all;
    if (auto evidence = sources::daemon_evidence(rows.emplace_back(database_->of(subject.job)), subject))
      all.push_back(std::move(*evidence));
    return all;
  };
  Report report = build_report(set, gather, os::now());
  judge(report, thresholds_, scheduler_, true);
  return report;
}

}  // namespace jobperf::staff
