#include <algorithm>
#include <chrono>
#include <future>
#include <thread>

#include "analysis/overview.hpp"
#include "analysis/runs.hpp"
#include "daemon/log.hpp"
#include "http/client.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "staff/commands.hpp"
#include "staff/mail.hpp"
#include "staff/site_reporter.hpp"
#include "view/overview.hpp"
#include "view/printable.hpp"
#include "view/text_report.hpp"

namespace jobperf::staff {
namespace {

constexpr unsigned mail_patience_seconds = 10;  // for each question; Slurm gives MailProg two minutes in all

// Empty unless the job has ended.
std::string ended_job_in(std::string_view subject) {
  const std::string type = os::environment_variable("SLURM_JOB_MAIL_TYPE");
  return type == "Ended" || type == "Failed" ? job_in_slurms_subject(subject) : "";
}

std::unique_ptr<SqlConnection> database_if_open(const config::Database& settings) {
  try {
    if (settings.name.empty()) return nullptr;
    auto database = connect_as_staff(settings, "", mail_patience_seconds);
    require_tables(*database);
    return database;
  } catch (const Error& error) {
    daemon::log_line(error.what());
    return nullptr;
  }
}

// Slurm sends the mail as the job ends, before accounting or any node has had its last word.
bool awaits_figures(const Report& run, bool expects_reports) {
  const auto has_reported = [](const NodeReport& node) { return node.method == "jobperfd"; };
  return !run.job.is_settled() ||
         (expects_reports && std::ranges::count_if(run.nodes, has_reported) < std::ssize(run.job.nodes));
}

std::string report_for_mail(const std::string& id, const config::Config& config) {
  constexpr double longest_wait_seconds = 15;
  const double deadline = os::now() + longest_wait_seconds;
  const auto scheduler = require_scheduler({.engine = "slurm", .timeout_seconds = mail_patience_seconds});
  const auto database = database_if_open(config.database);
  sources::Context context;
  if (!config.reports_folder.empty())
    context.daemon_folder = std::make_shared<sources::DaemonFolder>(config.reports_folder, daemon::log_line);
  if (const auto ask = http::prometheus_client(config.prometheus_url))
    context.prometheus = std::make_shared<sources::PrometheusHistory>(ask, daemon::log_line);
  const bool expects_reports = database || context.daemon_folder;
  SiteReporter reporter(config.advice, *scheduler, database.get(), std::move(context));
  for (int pause_seconds = 1;; pause_seconds *= 2) {
    os::wait_readable({}, pause_seconds);
    Report report = reporter.report_on(scheduler->find(id));
    const auto awaits = [&](const Report* run) { return awaits_figures(*run, expects_reports); };
    if (os::now() + (2 * pause_seconds) <= deadline && std::ranges::any_of(runs_of(report), awaits)) continue;
    const view::Style style;
    add_overview(view::overview_points(style), report);
    return view::text_report(report, {}, style);
  }
}

// A large array, or a slow database, must not use up the time that Slurm allows for the mail.
std::string report_in_time(const std::string& id, const config::Config& config) {
  constexpr double patience_seconds = 60;
  std::packaged_task<std::string()> task([id, config] { return report_for_mail(id, config); });
  auto report = task.get_future();
  std::thread(std::move(task)).detach();
  if (report.wait_for(std::chrono::duration<double>(patience_seconds)) != std::future_status::ready)
    throw Error("The report of job " + id + " takes too long.");
  return report.get();
}

}  // namespace

// Whatever else fails, the user still gets the mail that Slurm would have sent.
int mail_command(const std::vector<std::string>& words) {
  if (words.size() != 3 || words.front() != "-s")
    throw UsageError("This command is for Slurm's MailProg, which gives it -s SUBJECT ADDRESS.");
  Mail mail{.to = words[2], .subject = words[1]};
  config::Config config;
  const std::string id = ended_job_in(mail.subject);
  try {
    config = site_settings({});
    if (!id.empty()) mail.body = report_in_time(id, config);
  } catch (const std::exception& error) {
    daemon::log_line(error.what());
    if (!id.empty())
      mail.body = "The job's report could not be made now; 'jobperf " + view::printable(id) + "' shows it.\n";
  }
  send_mail(mail, config.mail);
  return 0;
}

}  // namespace jobperf::staff
