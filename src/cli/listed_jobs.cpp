#include "cli/listed_jobs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/job_id.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"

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

}  // namespace

JobQuery query_of(const Arguments& arguments, bool has_scheduler) {
  constexpr double week_seconds = 7 * 86400;
  JobQuery query = arguments.list.query;
  query.ids = arguments.more_jobs;
  if (has_scheduler && query.ids.empty()) {
    if (!query.since_time)
      query.since_time = std::min(query.until_time.value_or(os::now()), os::now()) - week_seconds;
    if (query.users.empty() && query.accounts.empty()) query.users = {os::user_name(os::user_id())};
  }
  if (std::ranges::count(query.users, "all") > 0) query.users.clear();
  return query;
}

std::vector<std::string> visit_listed_jobs(const Arguments& arguments, const SessionOptions& options,
                                           const std::function<void(Report&, JobSession&)>& visit) {
  const auto scheduler = arguments.load ? nullptr : detect_scheduler(arguments.scheduler);
  const JobQuery query = query_of(arguments, scheduler != nullptr);
  JobSession session(options, scheduler.get());
  ListProgress progress(!arguments.debug && !arguments.http);
  std::vector<std::string> problems;
  std::set<std::string> seen_ids;
  const auto add = [&](Report report) {
    progress.count();
    for (const auto& id : query.ids) {
      if (id == report.job.raw_id || names_job(id, report.job.id)) seen_ids.insert(id);
    }
    if (query.matches(report.job)) visit(report, session);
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
      problems.emplace_back(error.what());
    }
  }
  return problems;
}

}  // namespace jobperf::cli
