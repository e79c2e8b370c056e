#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "analysis/findings.hpp"
#include "analysis/runs.hpp"
#include "analysis/suggestion.hpp"
#include "analysis/waiting.hpp"
#include "analysis/workload_request.hpp"
#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/file.hpp"
#include "os/whole_file.hpp"
#include "scheduler/dialect.hpp"
#include "session/array_advice.hpp"
#include "session/job_script.hpp"
#include "session/judge.hpp"
#include "view/advice.hpp"
#include "view/json.hpp"
#include "view/workload_advice.hpp"

namespace jobperf::cli {
namespace {

std::string read_script(const std::string& path) {
  constexpr size_t largest_bytes = size_t{16} << 20U;  // Slurm takes 4 MiB unless a site allows more
  const std::string text = os::read_ordinary_file(path, largest_bytes);
  if (contains(text, std::string(1, '\0')))
    throw Error(path + " is not plain text; name the batch script, saved as UTF-8 or ASCII.");
  if (contains(text, "\r") && !contains(text, "\n"))
    throw Error(path + " has only carriage returns between its lines, which no scheduler reads; convert it.");
  if (trim(text).empty()) throw Error(path + " is empty; name the job's batch script.");
  return text;
}

// Each once, however often it was named.
std::vector<const Report*> runs_among(const std::vector<Report>& reports) {
  std::vector<const Report*> runs;
  std::set<std::string> keys;
  for (const auto& report : reports) {
    const Job& job = report.job;
    if (!has_directives(job))
      throw Error(
          fmt::format("{} was a command outside a scheduler, and has no request to improve.", job.id));
    if (report.kind == JobKind::heterogeneous)
      throw Error(fmt::format(
          "Each component of job {} has a request of its own; name one, as in 'jobperf advise {}'.", job.id,
          report.parts.front().job.id));
    for (const Report* run : runs_of(report)) {
      if (keys.insert(run->job.key()).second) runs.push_back(run);
    }
  }
  if (!runs.empty()) return runs;
  const auto waiting = why_it_waits(reports.front());
  throw Error(fmt::format("Job {} has not run, so nothing is known of its needs; ask when it has.{}",
                          reports.front().job.id, waiting ? " " + waiting->why : ""));
}

// For each rule, the first.
std::vector<Finding> findings_among(const std::vector<Report>& reports) {
  std::vector<Finding> findings;
  for (const auto& report : reports) {
    for (const auto& finding : report.findings) {
      if (std::ranges::count(findings, finding.rule, &Finding::rule) == 0) findings.push_back(finding);
    }
  }
  return findings;
}

}  // namespace

int advise_command(const Arguments& arguments) {
  if (arguments.advises_workloads) return advise_workloads_command(arguments);
  Output output(arguments, STDOUT_FILENO);
  const Thresholds& limits = configuration().advice;
  const std::string& path = arguments.script_path;
  const std::string script = path.empty() ? "" : read_script(path);
  const auto scheduler = detect_scheduler(arguments.scheduler);
  SessionOptions options = session_options(arguments);
  options.needs_partition_limits = options.shows_bounds = true;
  std::vector<Report> reports;
  for (const auto& id : arguments.more_jobs) {
    JobSession session(options, scheduler.get());
    session.read_recordings(id);
    session.look(id, {.interval_seconds = arguments.rate_seconds});
    Report& report = reports.emplace_back(session.report());
    if (script.empty()) continue;
    add_what_the_script_says(script, report);
    judge(report, limits, nullptr);
  }

  const auto runs = runs_among(reports);
  view::Advice advice{
      .suggestion = suggest(runs, limits, java_heap_in(script)), .reports = &reports, .script_path = path};
  if (!std::ranges::all_of(reports, &Job::has_ended, &Report::job))
    advice.suggestion.provisional = "the job is still running";
  for (const auto& report : reports) keep_time_of_killed_tasks(report, advice.suggestion);
  advice.diff = add_directives(runs, advice.suggestion, script);
  advice.suggestion.is_worth_showing = true;
  if (reports.size() == 1 && reports.front().kind == JobKind::array)
    advice.array = advise_array(reports.front(), limits, script);
  advice.findings = findings_among(reports);
  fit_findings(advice.suggestion, advice.findings);
  if (const std::string doubt =
          script.empty() ? ""
                         : doubt_about_script(runs, advice.suggestion, path, script, text_after(advice.diff));
      !doubt.empty()) {
    complain(doubt);
    advice.script_warning = doubt;
  }
  if (arguments.write && !advice.suggestion.directives.lines.empty()) {
    if (read_script(path) != script)
      throw Error(path + " was changed meanwhile, and is left as it is; try again.");
    os::replace_file(path, text_after(advice.diff));
    advice.is_written = true;
  }
  if (arguments.json) {
    output.write(view::json_advice(advice));
  } else {
    output.write(arguments.list.csv ? view::csv_advice(advice) : view::text_advice(advice, output.style()));
  }
  return 0;
}

}  // namespace jobperf::cli
