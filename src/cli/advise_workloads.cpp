// `advise` with list's filters.

#include <unistd.h>

#include <algorithm>
#include <deque>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/listed_jobs.hpp"
#include "cli/output.hpp"
#include "session/workload_advice.hpp"
#include "view/json.hpp"
#include "view/pipeline_files.hpp"
#include "view/workload_advice.hpp"

namespace jobperf::cli {
namespace {

std::string text_of_advice(const std::vector<WorkloadAdvice>& all, const Arguments& arguments,
                           const view::Style& style) {
  if (arguments.format == "snakemake") return view::snakemake_profile(all);
  if (arguments.format == "nextflow") return view::nextflow_configuration(all);
  if (arguments.json) return view::json_workload_advice(all);
  return arguments.list.csv ? view::csv_workload_advice(all) : view::text_workload_advice(all, style);
}

}  // namespace

int advise_workloads_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  SessionOptions options = session_options(arguments);
  options.needs_partition_limits = options.shows_bounds = true;
  std::deque<Report> reports;
  std::vector<const Report*> jobs;
  const auto problems = visit_listed_jobs(arguments, options, [&](Report& report, JobSession& session) {
    session.judge(report);
    report.suggestion.reset();
    jobs.push_back(&reports.emplace_back(std::move(report)));
  });
  std::ranges::for_each(problems, complain);
  // The job that could not be found may have been the one that needed most.
  if (!problems.empty()) return 1;
  const auto& states = arguments.list.query.states;
  if (!states.empty() &&
      (std::ranges::count(states, "OUT_OF_MEMORY") == 0 || std::ranges::count(states, "TIMEOUT") == 0))
    complain(
        "--state hides runs that were killed for memory or time, so these requests may be too small for "
        "those.");
  output.write(text_of_advice(advise_workloads(jobs, options.thresholds), arguments, output.style()));
  return 0;
}

}  // namespace jobperf::cli
