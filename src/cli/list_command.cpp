#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "analysis/listing.hpp"
#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/output.hpp"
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

JobQuery query_of(const Arguments& arguments, bool has_scheduler) {
  constexpr double week_seconds = 7 * 86400;
  JobQuery query = arguments.list.query;
  query.ids = arguments.more_jobs;
  if (has_scheduler && query.ids.empty()) {
    if (!query.since_time) query.since_time = os::now() - week_seconds;
    if (query.users.empty() && query.accounts.empty()) query.users = {os::user_name(os::user_id())};
  }
  if (std::ranges::count(query.users, "all") > 0) query.users.clear();
  return query;
}

// Keeps a row of each job, and its report only as JSON and only if that is to be printed.
Found listed_jobs(const Arguments& arguments, bool has_colour) {
  const auto scheduler = arguments.load ? nullptr : detect_scheduler(arguments.scheduler);
  const JobQuery query = query_of(arguments, scheduler != nullptr);
  const SessionOptions options = session_options(arguments);
  const bool shows_jobs = arguments.list.group_by.empty();
  JobSession session(options, scheduler.get());
  ListProgress progress(!arguments.debug);
  Found found;
  std::set<std::string> seen_ids;
  const auto add = [&](Report report) {
    progress.count();
    for (const auto& id : query.ids) {
      if (id == report.job.raw_id || names_job(id, report.job.id)) seen_ids.insert(id);
    }
    if (!query.matches(report.job)) return;
    if (shows_jobs && (arguments.json || has_colour)) session.judge(report);
    Listed& row = found.rows.emplace_back(listed_of(report));
    if (shows_jobs && arguments.json) row.json = view::json_report(report, view::JsonLayout::one_line);
  };
  session.list(query, add, [&] {
    const std::string hint = "'jobperf list -load' lists the jobs that you recorded.";
    if (options.reports_folder.empty()) throw Error("This cluster keeps no accounting; " + hint);
    progress.clear();
    complain("This cluster keeps no accounting, so only the jobs that jobperfd has reported are listed; " +
             hint);
  });

  // A job that was named may not be in accounting yet, or be only recorded. Otherwise this says what is
  // wrong.
  for (const auto& id : query.ids) {
    if (seen_ids.contains(id)) continue;
    try {
      if (!scheduler)
        throw Error(fmt::format("There is no recording of job {}; 'jobperf recordings' lists them.", id));
      JobSession one(options, scheduler.get());
      one.read_recordings(id);
      one.look(id, {});
      Report report = one.report();
      std::ranges::for_each(report.parts, add);
      if (report.parts.empty()) add(std::move(report));
    } catch (const Error& error) {
      found.problems.emplace_back(error.what());
    }
  }
  return found;
}

}  // namespace

int list_command(const Arguments& arguments) {
  const ListOptions& options = arguments.list;
  Output output(arguments, STDOUT_FILENO);
  auto [rows, problems] = listed_jobs(arguments, output.style().colour && !options.csv);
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
