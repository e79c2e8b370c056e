#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "analysis/listing.hpp"
#include "analysis/recalled_report.hpp"
#include "cli/adviser.hpp"
#include "cli/commands.hpp"
#include "cli/database.hpp"
#include "cli/job_report.hpp"
#include "cli/output.hpp"
#include "cli/site_reports.hpp"
#include "model/job_id.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "view/job_list.hpp"
#include "view/json.hpp"

namespace jobperf::cli {
namespace {

// A line on a terminal's stderr that goes away again.
class ListProgress {
 public:
  explicit ListProgress(bool is_wanted) : is_shown_(is_wanted && os::terminal_size(STDERR_FILENO)) {
    show("Asking for the jobs...");
  }
  ListProgress(const ListProgress&) = delete;
  ListProgress& operator=(const ListProgress&) = delete;
  ~ListProgress() { clear(); }

  void clear() const { show(""); }

  void count() {
    constexpr size_t jobs_between_updates = 250;
    if (++jobs_ % jobs_between_updates == 0) show(fmt::format("Read {} jobs...", jobs_));
  }

 private:
  void show(const std::string& text) const {
    if (is_shown_) os::write_all(STDERR_FILENO, fmt::format("\r{:<24}\r", text));
  }

  bool is_shown_;
  size_t jobs_ = 0;
};

struct Found {
  std::vector<Listed> rows;
  std::vector<std::string> problems;  // with ids that were named
};

// Keeps a row of each job, and its report only as JSON and only if that is to be printed.
class Lister {
 public:
  Lister(const Arguments& arguments, JobQuery query, Scheduler* scheduler)
      : arguments_(&arguments),
        query_(std::move(query)),
        scheduler_(scheduler),
        progress_(!arguments.debug) {}

  void add_scheduled() {
    const Recordings recordings = recordings_since(*arguments_, query_.since_time, false);
    const auto with_recordings = [&](Job job) {
      JobSet set{.id = job.id};
      set.jobs.push_back(std::move(job));
      recordings.complete(set);
      return set;
    };
    const auto add_forgotten = [&](ReportedAttempt attempt) {
      JobSet set = with_recordings(std::move(attempt.job));
      add_site_reports(attempt.reports, set.jobs.front());
      add(build_report(set, {}, recordings, os::now()));
    };
    std::set<std::string> listed_ids;
    const Remembered remembered = scheduler_->list_jobs(query_, [&](Job job) {
      if (site_keeps_reports()) listed_ids.insert(short_id(job.raw_id));
      JobSet set = with_recordings(std::move(job));
      add_site_reports(set, scheduler_);
      add(build_report(set, {}, recordings, os::now()));
    });
    if (query_.ids.empty() && remembered == Remembered::none) admit_no_accounting();
    if (query_.ids.empty() && remembered != Remembered::all && site_keeps_reports())
      list_from_site_reports(query_, scheduler_->census(), std::move(listed_ids), add_forgotten);
    // Not yet in accounting, or only recorded; else this says what is wrong with the id.
    for (const auto& id : query_.ids) {
      if (seen_ids_.contains(id)) continue;
      try {
        Report report = report_on(id, *arguments_, scheduler_, 0);
        for (const auto& part : report.parts) add(part);
        if (report.parts.empty()) add(std::move(report));
      } catch (const Error& error) {
        problems_.emplace_back(error.what());
      }
    }
  }

  void add_recorded() {
    const Recordings recordings = recordings_since(*arguments_, query_.since_time, true);
    for (const auto& recording : recordings.all()) {
      const Job job = as_known_now(recording, os::now());
      if (is_chosen(*arguments_, job.cluster, job.start_time))
        add(build_report({job.id, JobKind::single, {job}}, {}, recordings, os::now()));
    }
    for (const auto& id : query_.ids) {
      if (!seen_ids_.contains(id))
        problems_.push_back(
            fmt::format("There is no recording of job {}; 'jobperf recordings' lists them.", id));
    }
  }

  Found take() { return {std::move(rows_), std::move(problems_)}; }

 private:
  void admit_no_accounting() const {
    const std::string hint = "'jobperf list -load' lists the jobs that you recorded.";
    if (!site_keeps_reports()) throw Error("This cluster keeps no accounting; " + hint);
    progress_.clear();
    complain("This cluster keeps no accounting, so only the jobs that jobperfd has reported are listed; " +
             hint);
  }

  void add(Report report) {
    progress_.count();
    for (const auto& id : query_.ids) {
      if (id == report.job.raw_id || names_job(id, report.job.id)) seen_ids_.insert(id);
    }
    if (!query_.matches(report.job)) return;
    Listed& row = rows_.emplace_back(listed_of(report));
    if (!arguments_->json || !arguments_->list.group_by.empty()) return;
    add_advice(report, scheduler_);
    row.json = view::json_report(report, view::JsonLayout::one_line);
  }

  const Arguments* arguments_;
  JobQuery query_;
  Scheduler* scheduler_;
  ListProgress progress_;
  std::set<std::string> seen_ids_;
  std::vector<Listed> rows_;
  std::vector<std::string> problems_;
};

Found listed_jobs(const Arguments& arguments) {
  constexpr double week_seconds = 7 * 86400;
  const auto scheduler = arguments.load ? nullptr : detect_scheduler(arguments.scheduler);
  JobQuery query = arguments.list.query;
  query.ids = arguments.more_jobs;
  if (scheduler && query.ids.empty()) {
    if (!query.since_time) query.since_time = os::now() - week_seconds;
    if (query.users.empty() && query.accounts.empty()) query.users = {os::user_name(os::user_id())};
  }
  if (std::ranges::count(query.users, "all") > 0) query.users.clear();
  Lister lister(arguments, std::move(query), scheduler.get());
  scheduler ? lister.add_scheduled() : lister.add_recorded();
  return lister.take();
}

}  // namespace

int list_command(const Arguments& arguments) {
  const ListOptions& options = arguments.list;
  Output output(arguments, STDOUT_FILENO);
  auto [rows, problems] = listed_jobs(arguments);
  std::ranges::for_each(problems, complain);
  if (rows.empty() && !problems.empty()) return 1;
  if (!options.group_by.empty()) rows = grouped(rows, options.group_by);
  sort_listed(rows, options.sort.empty() && !options.group_by.empty() ? "waste" : options.sort);
  if (arguments.json) {
    output.write(options.group_by.empty() ? view::json_listed_reports(rows)
                                          : view::json_groups(rows, options.group_by));
  } else {
    output.write(options.csv ? view::csv_list(rows, options.group_by)
                             : view::text_list(rows, options.group_by, output.style()));
  }
  return problems.empty() ? 0 : 1;
}

}  // namespace jobperf::cli
