#pragma once

#include <optional>

#include "analysis/report.hpp"
#include "scheduler/scheduler.hpp"
#include "sources/source.hpp"
#include "staff/database_reports.hpp"

namespace jobperf::staff {

// Makes the reports that `jobperf` would, with the site's database in place of the user's own folder.
class SiteReporter {
 public:
  // The database may be null. Both must outlive this.
  SiteReporter(Thresholds thresholds, Scheduler& scheduler, SqlConnection* database,
               sources::Context context = {});
  SiteReporter(const SiteReporter&) = delete;
  SiteReporter& operator=(const SiteReporter&) = delete;
  ~SiteReporter() = default;

  // With findings and a suggested request. Throws Error.
  Report report_on(JobSet set);

 private:
  Thresholds thresholds_;
  Scheduler* scheduler_;
  std::optional<DatabaseReports> database_;
  sources::Context context_;
  Gather gather_ = sources::gather_from(context_);
};

}  // namespace jobperf::staff
