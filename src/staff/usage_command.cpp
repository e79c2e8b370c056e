#include <unistd.h>

#include "daemon/log.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "staff/commands.hpp"
#include "staff/site_usage.hpp"

namespace jobperf::staff {
namespace {

Span period_of(const Options& options, double now) {
  const double until = std::min(options.time("--until", now).value_or(now), now);
  const double since = options.time("--since", now).value_or(std::max(0.0, until - (7 * config::day)));
  if (since >= until) throw UsageError("--since must lie before --until, and in the past.");
  return {since, until};
}

void name_worst_jobs(SiteUsage& usage) {
  std::vector<JobUse*> jobs;
  for (auto& worst : usage.worst_jobs) {
    for (auto& job : worst) jobs.push_back(&job);
  }
  if (jobs.empty()) return;
  const std::string consequence = "The worst jobs have no names, and an array's task has its raw id. ";
  try {
    const auto scheduler = detect_scheduler({});
    scheduler ? name_jobs(*scheduler, jobs)
              : daemon::log_line(consequence + "No scheduler's commands are in PATH.");
  } catch (const Error& error) {
    daemon::log_line(consequence + error.what());
  }
}

}  // namespace

int usage_command(const Options& options) {
  std::string format = options.choice("--format", {"text", "csv", "json", "html"});
  if (options.has("--csv")) format = "csv";
  if (options.has("--json")) format = "json";
  const double now = os::system_time();
  SiteUsage usage{.period = period_of(options, now), .most_worst_jobs = options.count("--top", 10)};
  const std::string order = options.choice("--sort", {"cpu", "memory", "gpu"});
  for (const auto& resource : resource_table) {
    if (resource.key == order) usage.order = resource.hours;
  }
  const config::Config config = site_settings({"database.", "staff."});
  const auto database = connect_as_staff(config.database, options.text("--options-file"));
  require_tables(*database);
  visit_job_use(*database,
                {usage.period, options.names("--user"), options.names("--account"),
                 options.names("--partition"), options.names("--cluster"), true},
                [&](const JobUse& job) { usage.add(job); });
  name_worst_jobs(usage);

  const bool is_terminal = os::terminal_size(STDOUT_FILENO).has_value();
  const view::Style style{.colour = is_terminal && os::environment_variable("NO_COLOR").empty(),
                          .unicode = is_terminal && os::locale_is_utf8()};
  if (format == "text") print(usage_text(usage, style));
  if (format == "csv") print(usage_csv(usage));
  if (format == "json") print(usage_json(usage));
  if (format == "html") print(usage_html(usage));
  return 0;
}

}  // namespace jobperf::staff
