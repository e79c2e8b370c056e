// `jobperf list -http`.

#include <algorithm>
#include <cmath>
#include <list>
#include <set>
#include <thread>

#include "analysis/listing.hpp"
#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/job_page_feed.hpp"
#include "cli/listed_jobs.hpp"
#include "cli/output.hpp"
#include "cli/page_server.hpp"
#include "cli/watch.hpp"
#include "model/error.hpp"
#include "model/job_id.hpp"
#include "os/clock.hpp"
#include "session/judge.hpp"
#include "view/json_job_rows.hpp"
#include "web/list_routes.hpp"
#include "web/page.hpp"

namespace jobperf::cli {
namespace {

// Accounting leaves out jobs that are held or wait for another, and knows no job's reason.
std::vector<Job> active_jobs_of(const Arguments& arguments, std::vector<std::string>& problems) {
  const auto scheduler = arguments.load ? nullptr : detect_scheduler(arguments.scheduler);
  std::vector<Job> jobs;
  try {
    if (scheduler) jobs = scheduler->active_jobs();
  } catch (const Error& error) {
    problems.emplace_back(error.what());
  }
  const JobQuery query = query_of(arguments, true);
  std::erase_if(jobs, [&](const Job& job) { return !query.matches(job); });
  return jobs;
}

Report unmeasured_report(const Job& job, const Thresholds& thresholds) {
  const auto no_evidence = [](const Subject& /*subject*/) { return std::vector<Evidence>(); };
  Report report = build_report({.id = job.id, .jobs = {job}}, no_evidence, os::now());
  judge(report, thresholds, nullptr);
  return report;
}

web::ListView list_view(const Arguments& arguments) {
  std::vector<std::string> problems;
  const std::vector<Job> active = active_jobs_of(arguments, problems);
  std::set<std::string> waiting_numbers;
  for (const auto& job : active) {
    if (job.state == "PENDING") waiting_numbers.insert(parent_id(job.id));
  }
  web::ListView view{.time = os::now(), .first_time = os::now()};
  Groups workloads("workload");
  view::JobRowsJson rows;
  std::set<std::string> active_ids;
  const auto add = [&](const Report& report) {
    if (!report.job.has_ended()) active_ids.insert(report.job.id);
    view.first_time = std::min(view.first_time, report.job.start_time.value_or(view.first_time));
    workloads.add(report);
    rows.add(report);
  };
  try {
    const auto unknown =
        visit_listed_jobs(arguments, session_options(arguments), [&](Report& report, JobSession& session) {
          if (report.job.state == "PENDING" && waiting_numbers.contains(parent_id(report.job.id))) return;
          session.judge(report);
          add(report);
        });
    problems.insert(problems.end(), unknown.begin(), unknown.end());
  } catch (const Error& error) {
    if (active.empty()) throw;
    problems.emplace_back(error.what());
  }
  for (const auto& job : active) {
    if (!active_ids.contains(job.id) && !rows.has_ended(job))
      add(unmeasured_report(job, session_options(arguments).thresholds));
  }
  auto groups = workloads.take_rows();
  sort_listed(groups, "memory-waste");
  view.json = rows.finish(groups, problems);
  return view;
}

// The scheduler serves thousands, so it is asked only while a page is open, and for a small part of the time.
void keep_listing(const Arguments& arguments, web::ListRoutes& routes, int stop_fd) {
  constexpr double least_pause_seconds = 30;
  constexpr double longest_pause_seconds = 120;
  constexpr double open_seconds = 5;
  for (double next_time = 0; !os::wait_readable({stop_fd}, next_time == 0 ? 0 : 0.5).front();) {
    if (next_time > 0 && (os::now() < next_time || os::now() - routes.asked_time() > open_seconds)) continue;
    const double start_time = os::now();
    const auto pause = [&] {
      return std::clamp(std::ceil(10 * (os::now() - start_time)), least_pause_seconds, longest_pause_seconds);
    };
    try {
      web::ListView view = list_view(arguments);
      view.interval_seconds = pause() + std::floor(os::now() - start_time);
      routes.publish(std::move(view));
    } catch (const std::exception& error) {
      routes.fail(error.what());
    }
    next_time = os::now() + pause();
  }
}

// A feed may take seconds to stop, so it is only removed once it has.
void match_feeds(const Arguments& arguments, const web::ListRoutes::OpenJobs& open_jobs,
                 std::list<JobPageFeed>& feeds) {
  for (const auto& [opening, routes] : open_jobs) {
    if (std::ranges::count(feeds, routes, &JobPageFeed::routes) == 0)
      feeds.emplace_back(arguments, opening, routes);
  }
  feeds.remove_if([&](const JobPageFeed& feed) {
    if (std::ranges::any_of(open_jobs, [&](const auto& job) { return job.second == feed.routes(); }))
      return false;
    feed.stop();
    return feed.has_finished();
  });
}

}  // namespace

int list_page_command(const Arguments& arguments) {
  const os::SignalReader signals(stop_signals());
  const os::Wakeup stop;
  Arguments cancellable = arguments;
  cancellable.scheduler.cancel_fd = stop.fd();
  const auto scheduler = detect_scheduler(arguments.scheduler);
  const auto enclosing = scheduler ? scheduler->enclosing_job("") : std::nullopt;
  const auto routes = std::make_shared<web::ListRoutes>();
  PageServer server(arguments, enclosing, {}, web::served_page(web::PageKind::list),
                    [routes](const http::Request& request, const web::Visitor& visitor) {
                      return routes->answer(request, visitor);
                    });
  server.post({.job_ids = {"list"}});
  server.announce("list");
  complain("The page stays up until Ctrl-C.");

  std::jthread lister([&](const std::stop_token& token) {
    const std::stop_callback on_stop(token, [&] { stop.notify(); });
    keep_listing(cancellable, *routes, stop.fd());
  });
  std::list<JobPageFeed> feeds;
  constexpr double tidying_seconds = 10;
  while (!os::wait_readable({signals.fd(), routes->fd()}, tidying_seconds).front())
    match_feeds(arguments, routes->open_jobs(), feeds);
  constexpr unsigned farewell_seconds = 10;  // a home folder may hang
  os::die_within(farewell_seconds);
  lister.request_stop();
  std::ranges::for_each(feeds, &JobPageFeed::stop);
  return 0;
}

}  // namespace jobperf::cli
