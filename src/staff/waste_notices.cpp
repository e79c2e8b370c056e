// Mail to users whose jobs have wasted much, again and again.

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "analysis/workload_name.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "session/workload_advice.hpp"
#include "staff/notices.hpp"
#include "staff/site_reporter.hpp"
#include "staff/site_usage.hpp"
#include "view/job_list.hpp"
#include "view/printable.hpp"

namespace jobperf::staff {
namespace {

constexpr size_t mail_width = 78;

// Of one user and one resource.
struct Waste {
  double jobs = 0;
  Hours hours;
  std::vector<JobUse> worst;
};

struct Waster {
  std::array<Waste, resource_table.size()> wastes;
  std::string cluster;
  std::set<std::string> suspended;                     // raw ids, of the worst jobs
  std::map<WorkloadName, std::vector<Job>> workloads;  // those of the worst jobs, with all their runs

  bool has_waste() const {
    return std::ranges::any_of(wastes, [](const Waste& waste) { return waste.jobs > 0; });
  }
};

using Wasters = std::map<std::string, Waster>;

bool is_wasteful(const JobUse& job, const ResourceInfo& resource, const config::Config& config) {
  constexpr double enough_measured_percent = 80;
  const Hours& hours = job.use.*resource.hours;
  return job.is_complete && job.run.seconds() >= config.advice.min_runtime_seconds &&
         hours.measured_percent().value_or(0) >= enough_measured_percent &&
         *hours.used_percent() < (config.notify.*resource.limit).percent;
}

// Nobody hears of the same job twice.
std::map<std::string, double> last_notice_times(SqlConnection& database, const std::string& cluster) {
  std::map<std::string, double> times;
  database.query("SELECT user, MAX(time) FROM jobperf_notices WHERE kind = 'waste' AND cluster = " +
                     database.quoted(cluster) + " GROUP BY user",
                 [&](const SqlAnswerRow& row) { times[std::string(row.text(0))] = row.time(1); });
  return times;
}

Wasters find_wasters(const NotifyRun& run, Span period) {
  constexpr size_t most_listed = 5;
  const config::Notify& settings = run.config.notify;
  // A weekly run begins a little before last week's mail went out, or an hour before when the clocks change.
  constexpr double most_slack_seconds = 7200;
  const double quiet_seconds =
      settings.quiet_seconds - std::min(most_slack_seconds, settings.quiet_seconds / 20);
  auto told_times = last_notice_times(run.database, run.notices.cluster());
  Wasters wasters;
  // PBS's rows name no cluster.
  const Selection selection{.period = period, .users = run.users, .clusters = {run.notices.cluster(), ""}};
  visit_job_use(run.database, selection, [&](const JobUse& job) {
    const double told_time = told_times[job.user];
    if (job.run.end <= told_time || period.end < told_time + quiet_seconds ||
        is_exempt(settings.exempt, job.user, job.account, job.partition))
      return;
    for (size_t index = 0; index < resource_table.size(); ++index) {
      const ResourceInfo& resource = resource_table.at(index);
      if (!is_wasteful(job, resource, run.config)) continue;
      Waste& waste = wasters[job.user].wastes.at(index);
      ++waste.jobs;
      waste.hours.add(job.use.*resource.hours);
      keep_if_among_worst(job, resource.hours, most_listed, waste.worst);
    }
  });
  for (auto& [user, waster] : wasters) {
    for (size_t index = 0; index < resource_table.size(); ++index) {
      Waste& waste = waster.wastes.at(index);
      if (waste.jobs < settings.least_jobs ||
          waste.hours.wasted < (settings.*resource_table.at(index).limit).least_hours)
        waste = {};
    }
  }
  std::erase_if(wasters, [](const auto& entry) { return !entry.second.has_waste(); });
  return wasters;
}

bool was_suspended(const Job& job) {
  constexpr double least_share = 0.9;
  return job.start_time && job.end_time && job.elapsed_seconds &&
         *job.elapsed_seconds < (*job.end_time - *job.start_time) * least_share;
}

// A suspended job cannot use its cores or GPUs, and is not to blame.
void excuse_suspension(Waster& waster) {
  const auto is_excused = [&](const JobUse& job) { return waster.suspended.contains(job.raw_id); };
  for (size_t index = 0; index < resource_table.size(); ++index) {
    Waste& waste = waster.wastes.at(index);
    if (resource_table.at(index).hours != &Use::memory && std::ranges::any_of(waste.worst, is_excused))
      waste = {};
  }
}

// A request that rested only on the wasteful runs could kill the others, so every run of their kind is
// fetched.
void add_workloads(Scheduler& scheduler, Span period, Wasters& wasters) {
  std::vector<JobUse*> worst;
  JobQuery query{.since_time = period.start};
  std::map<std::string, Waster*> by_account_name;
  for (auto& [user, waster] : wasters) {
    by_account_name[lower_case(user)] = &waster;
    for (auto& waste : waster.wastes) {
      for (auto& job : waste.worst) worst.push_back(&job);
    }
  }
  std::set<std::string> users;
  name_jobs(scheduler, worst, [&](const JobUse& job, const Job& known) {
    Waster& waster = wasters.at(job.user);
    waster.cluster = known.cluster;
    waster.workloads.try_emplace(workload_of(known));
    if (was_suspended(known)) waster.suspended.insert(job.raw_id);
    users.insert(job.user);
  });
  if (users.empty()) return;
  query.users.assign(users.begin(), users.end());
  scheduler.list_jobs(query, [&](Job job) {
    const auto waster = by_account_name.find(lower_case(job.user));
    if (waster == by_account_name.end() || !job.has_ended() || !job.has_started()) return;
    auto& workloads = waster->second->workloads;
    if (const auto own = workloads.find(workload_of(job)); own != workloads.end())
      own->second.push_back(std::move(job));
  });
}

std::string mail_paragraph(const std::string& text) {
  return view::wrap(view::printable(text), 0, mail_width) + "\n";
}

bool shrinks_a_waste(const Suggestion& suggestion, const Waster& waster) {
  for (size_t index = 0; index < resource_table.size(); ++index) {
    if (waster.wastes.at(index).jobs > 0 &&
        suggestion.change_of(resource_table.at(index).amount).value_or(1) < 1)
      return true;
  }
  return false;
}

// The lines are not indented, or the scheduler would ignore them.
std::string request_text(const std::string& subject, const Suggestion& suggestion, const Waster& waster) {
  if (!shrinks_a_waste(suggestion, waster)) return "";
  std::string text = mail_paragraph(subject + ", ask for this instead:") + "\n";
  for (const auto& line : suggestion.directives.lines) text += view::printable(line) + "\n";
  return text + "\n" + mail_paragraph(join(suggestion.all_remarks(), " ")) + "\n";
}

bool is_listed(const Waster& waster, const Job& job) {
  return std::ranges::any_of(waster.wastes, [&](const Waste& waste) {
    return std::ranges::any_of(waste.worst, [&](const JobUse& one) { return one.is(job); });
  });
}

// Where the runs have no request in common, the advice is for the latest of the listed ones alone.
std::string advice_on(const std::vector<Job>& jobs, const Waster& waster, SiteReporter& reporter,
                      const Thresholds& limits) {
  std::deque<Report> reports;
  std::vector<const Report*> runs;
  const Report* example = nullptr;
  for (const auto& job : jobs) {
    runs.push_back(&reports.emplace_back(reporter.report_on({.id = job.id, .jobs = {job}})));
    if (is_listed(waster, job)) example = runs.back();
  }
  if (example == nullptr) return "";
  const WorkloadAdvice advice = advise_workload(runs, limits);
  std::string text;
  if (advice.suggestion) {
    text = request_text(
        fmt::format("For the {} of {}", counted(advice.workload.runs, "run"), advice.workload.label()),
        *advice.suggestion, waster);
  } else if (example->suggestion) {
    text = request_text("For the work of job " + example->job.id, *example->suggestion, waster);
  }
  static_assert(resource_table.back().hours == &Use::gpu);
  for (const auto& finding : example->findings) {
    if (info_of(finding.rule).figure == &Tones::gpu && waster.wastes.back().jobs > 0)
      text += mail_paragraph("Job " + example->job.id + ": " + finding.message) + "\n";
  }
  return text;
}

MailTemplate::Values values_for(const std::string& user, const Waster& waster, Span period,
                                std::string advice) {
  const std::string since = format_local_time(period.start).substr(0, std::string_view("2026-03-01").size());
  std::vector<std::string> sentences;
  std::vector<std::string> tables;
  for (size_t index = 0; index < resource_table.size(); ++index) {
    const ResourceInfo& resource = resource_table.at(index);
    const Waste& waste = waster.wastes.at(index);
    if (waste.jobs == 0) continue;
    sentences.push_back(fmt::format(
        "{:.0f} of your jobs used {:.0f} % of the {} {} that they held, and left {} {} unused.", waste.jobs,
        *waste.hours.used_percent(), resource.name, resource.hours == &Use::memory ? "limit" : "time",
        view::hours_cell(waste.hours.wasted).text, resource.unit));
    tables.push_back(worst_jobs_text(waste.worst, resource, false, {}));
  }
  advice.pop_back();
  return {{"user", view::printable(user)},
          {"cluster", view::printable(waster.cluster)},
          {"since", since},
          {"summary", view::wrap("Since " + since + ", " + join(sentences, " "), 0, mail_width)},
          {"jobs", join(tables, "\n")},
          {"advice", std::move(advice)}};
}

}  // namespace

void notify_of_waste(const NotifyRun& run) {
  const MailTemplate form = waste_template(run.config.notify);
  const double now = os::system_time();
  const Span period{std::max(0.0, now - run.config.notify.period_seconds), now};
  Wasters wasters = find_wasters(run, period);
  add_workloads(run.scheduler, period, wasters);
  SiteReporter reporter(run.config.advice, run.scheduler, &run.database);
  for (auto& [user, waster] : wasters) {
    excuse_suspension(waster);
    if (!waster.has_waste()) {
      Notices::tell(user + " gets no mail: the jobs were suspended.");
      continue;
    }
    std::string advice;
    for (const auto& [name, jobs] : waster.workloads)
      advice += advice_on(jobs, waster, reporter, run.config.advice);
    if (advice.empty()) {
      Notices::tell(user + " gets no mail: " +
                    (waster.workloads.empty() ? "the scheduler does not know the jobs."
                                              : "no smaller request would be safe."));
      continue;
    }
    run.notices.send({"waste", user},
                     form.fill(run.notices.address_of(user), values_for(user, waster, period, advice)));
  }
}

}  // namespace jobperf::staff
