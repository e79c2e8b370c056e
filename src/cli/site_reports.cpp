#include "cli/site_reports.hpp"

#include <algorithm>
#include <atomic>

#include "analysis/site_reports.hpp"
#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "os/background_call.hpp"
#include "os/system.hpp"
#include "store/site_folder.hpp"

namespace jobperf::cli {
namespace {

std::string reports_folder() {
  try {
    return configuration().reports_folder;
  } catch (const Error&) {
    return "";  // whatever needs the rest of it says why
  }
}

std::vector<SiteReport> site_reports_of(const std::string& user, const std::string& raw_id) {
  constexpr double patience_seconds = 10;
  static const std::string folder = reports_folder();
  static std::atomic<bool> folder_hangs = false;
  if (folder.empty() || folder_hangs) return {};

  os::BackgroundCall<store::SiteReports> call(
      [user, raw_id] { return store::read_site_reports(folder, user, raw_id); });
  call.start();
  auto found = call.result(patience_seconds);
  if (!found) {
    folder_hangs = true;
    complain("jobperfd's reports are left out: " + folder + " takes too long to read.");
    return {};
  }
  std::ranges::for_each(found->problems, complain);
  return std::move(found->reports);
}

}  // namespace

void add_site_reports(JobSet& set, Scheduler* scheduler) {
  for (auto& job : set.jobs) {
    const bool has_run = (job.has_started() && job.has_ended()) || !job.earlier_attempts.empty();
    if (has_run && !job.is_command()) add_site_reports(site_reports_of(job.user, job.raw_id), job);
    // To learn whether accounting's figure may be page cache.
    if (scheduler != nullptr && !job.accounting_counts_cache && peak_between_samples(job))
      scheduler->add_step_details(job);
  }
}

std::optional<JobSet> job_from_site_reports(const std::string& id) {
  auto job = job_of_site_reports(site_reports_of(os::user_name(os::user_id()), id));
  if (!job) return std::nullopt;
  return JobSet{.id = job->id, .jobs = {std::move(*job)}};
}

}  // namespace jobperf::cli
