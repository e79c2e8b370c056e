#include "cli/job_choice.hpp"

#include <algorithm>
#include <set>

#include "analysis/report.hpp"
#include "os/clock.hpp"
#include "view/job_tables.hpp"
#include "view/json.hpp"

namespace jobperf::cli {
namespace {

// The components of a heterogeneous job are one job.
std::string chosen_id(const Job& job) {
  return job.id.substr(0, job.id.find('+'));
}

void keep_last(std::vector<Job>& jobs, std::ptrdiff_t count) {
  jobs.erase(jobs.begin(), jobs.end() - std::min(count, std::ssize(jobs)));
}

}  // namespace

std::optional<std::string> choose_job(const Arguments& arguments, Scheduler& scheduler, Output& output) {
  if (const auto enclosing = scheduler.enclosing_job(arguments.job)) return enclosing->id;
  if (!arguments.job.empty()) return arguments.job;

  auto active = scheduler.active_jobs();
  std::set<std::string> running;
  std::set<std::string> all;
  for (const auto& job : active) {
    all.insert(chosen_id(job));
    if (job.is_running()) running.insert(chosen_id(job));
  }
  if (running.size() == 1) return *running.begin();
  if (arguments.watch && all.size() == 1) return *all.begin();

  auto jobs = scheduler.recently_ended_jobs();
  if (!arguments.text.all_rows) {
    keep_last(jobs, 10);
    keep_last(active, 20);
  }
  jobs.insert(jobs.end(), active.begin(), active.end());
  std::vector<Report> reports;
  // The scheduler was not asked what they used.
  const Total unasked = unknown_total("name the job to see its use");
  const Gather gather = [&](const Subject& /*subject*/) {
    return std::vector{Evidence{.totals = {{Metric::cpu, unasked}, {Metric::memory_peak, unasked}}}};
  };
  reports.reserve(jobs.size());
  for (auto& job : jobs) reports.push_back(build_report({.jobs = {std::move(job)}}, gather, os::now()));
  output.write(arguments.json ? view::json_reports(reports) : view::job_choice(reports, output.style()));
  return std::nullopt;
}

}  // namespace jobperf::cli
