#include "cli/site_reports.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>

#include "analysis/site_reports.hpp"
#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "os/background_call.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "store/report_folder.hpp"

namespace jobperf::cli {
namespace {

std::atomic<bool> folder_hangs = false;

const std::string& reports_folder() {
  static const std::string folder = []() -> std::string {
    try {
      return configuration().reports_folder;
    } catch (const Error&) {
      return "";  // whatever needs the rest of it says why
    }
  }();
  return folder;
}

// Nothing without a folder, or once it has hung. `read` may outlive the call.
template <typename Result>
Result from_folder(std::function<Result(const std::string& folder)> read) {
  constexpr double patience_seconds = 10;
  if (!site_keeps_reports() || folder_hangs) return {};

  os::BackgroundCall<Result> call(
      [read = std::move(read), folder = reports_folder()] { return read(folder); });
  call.start();
  if (auto found = call.result(patience_seconds)) return std::move(*found);
  folder_hangs = true;
  complain("jobperfd's reports are left out: " + reports_folder() + " takes too long to read.");
  return {};
}

std::vector<DaemonReport> site_reports_of(const std::string& user, const std::string& raw_id) {
  auto found = from_folder<store::DaemonReports>(
      [user, raw_id](const std::string& folder) { return store::read_daemon_reports(folder, user, raw_id); });
  std::ranges::for_each(found.problems, complain);
  return std::move(found.reports);
}

// Only administrators may list the folder.
std::set<std::string> users_with_reports() {
  const auto names = from_folder<std::vector<std::string>>(os::list_names);
  std::set<std::string> users(names.begin(), names.end());
  users.insert(os::user_name(os::user_id()));
  return users;
}

}  // namespace

bool site_keeps_reports() {
  return !reports_folder().empty();
}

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

void list_from_site_reports(const JobQuery& query, const Census& census, std::set<std::string> listed_ids,
                            const std::function<void(ReportedAttempt)>& visit) {
  listed_ids.insert(census.unlisted_active_ids.begin(), census.unlisted_active_ids.end());
  const auto known = std::make_shared<const std::set<std::string>>(std::move(listed_ids));
  const double since_time = query.since_time.value_or(0);
  const auto users =
      query.users.empty() ? users_with_reports() : std::set(query.users.begin(), query.users.end());
  for (const auto& user : users) {
    const auto ids =
        from_folder<std::vector<std::string>>([user, since_time, known](const std::string& folder) {
          return store::reported_job_ids(folder, user, since_time, *known);
        });
    for (const auto& id : ids) {
      for (auto& attempt :
           attempts_of_site_reports(site_reports_of(user, id), census.engine, census.cluster)) {
        if (attempt.job.user == user) visit(std::move(attempt));  // a report is its owner's to edit
      }
    }
  }
}

}  // namespace jobperf::cli
