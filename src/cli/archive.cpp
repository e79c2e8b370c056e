#include "cli/archive.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/recalled_report.hpp"
#include "cli/adviser.hpp"
#include "cli/output.hpp"
#include "cli/site_reports.hpp"
#include "model/job_id.hpp"
#include "os/background_call.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "os/system.hpp"

namespace jobperf::cli {
namespace {

// Longer than it takes for a dead holder's lock to go stale.
constexpr double load_patience_seconds = 90;
constexpr double report_patience_seconds = 3;

std::string database_path(const Arguments& arguments) {
  std::string path = arguments.database_path.empty() ? "~/.local/share/jobstats.db" : arguments.database_path;
  if (path.starts_with("~/")) path.replace(0, 1, os::home_folder());  // no shell expands -record-db=~/x
  return path;
}

std::string latest_job_id(store::Store& store) {
  const auto summaries = store.list();
  if (summaries.empty())
    throw Error(fmt::format("There are no recordings in {}; make one with -record.", store.path()));
  return summaries.back().job_id;
}

std::optional<JobSet> try_to_find(Scheduler& scheduler, const std::string& id) {
  try {
    return scheduler.find(id);
  } catch (const Error& error) {
    os::debug(error.what());
    return std::nullopt;
  }
}

// Only warns, and gives up on a file system that hangs. `read` must own all that it uses.
template <class Result, class Read>
Result if_readable(const Arguments& arguments, const Read& read) {
  os::BackgroundCall<Result> call([path = database_path(arguments), read] {
    try {
      return read(std::make_shared<store::Store>(path, report_patience_seconds));
    } catch (const std::exception& error) {
      complain(fmt::format("Recordings are left out: {}", error.what()));
      return Result();
    }
  });
  call.start();
  auto result = call.result(arguments.scheduler.timeout_seconds);
  if (!result)
    complain(fmt::format("Recordings are left out: {} takes too long to read; -load waits for it.",
                         database_path(arguments)));
  return std::move(result).value_or(Result());
}

}  // namespace

Recordings recordings_since(const Arguments& arguments, std::optional<double> time, bool are_needed) {
  if (are_needed) return Recordings(open_store(arguments)->find_since(time.value_or(0)));
  return if_readable<Recordings>(arguments, [time](const std::shared_ptr<store::Store>& store) {
    std::ranges::for_each(store->fold(), complain);
    return Recordings(store->find_since(time.value_or(0)));
  });
}

std::shared_ptr<store::Store> open_store(const Arguments& arguments) {
  auto store = std::make_shared<store::Store>(database_path(arguments), load_patience_seconds);
  std::ranges::for_each(store->fold(), complain);
  return store;
}

bool is_chosen(const Arguments& arguments, const std::string& cluster, std::optional<double> start_time) {
  const std::string& wanted = arguments.scheduler.cluster;
  return (wanted.empty() || cluster.empty() || cluster == wanted) &&
         format_local_time(start_time.value_or(0)).starts_with(arguments.started);
}

std::unique_ptr<store::Recorder> start_recorder(const Arguments& arguments) {
  if (!arguments.record) return nullptr;
  return std::make_unique<store::Recorder>(database_path(arguments), arguments.rate_seconds, complain);
}

Archive::Archive(std::shared_ptr<store::Store> store, std::string id, Arguments arguments)
    : store_(std::move(store)), id_(std::move(id)), arguments_(std::move(arguments)) {
  find();
}

void Archive::find() {
  auto found = store_->find(id_);
  std::erase_if(found, [&](const Recording& recording) {
    return !may_share_server(id_, recording.job.id) ||
           !is_chosen(arguments_, recording.job.cluster, recording.job.start_time);
  });
  recordings_ = Recordings(std::move(found));
}

Archive Archive::load(const Arguments& arguments, Scheduler* scheduler) {
  const auto store = open_store(arguments);
  std::string id = arguments.job;
  if (const auto enclosing =
          id.empty() && scheduler != nullptr ? scheduler->enclosing_job("") : std::nullopt) {
    if (!store->find(enclosing->id).empty()) id = enclosing->id;
  }
  if (id.empty()) id = latest_job_id(*store);
  Archive archive(store, id, arguments);
  if (archive.recordings_.empty()) {
    throw Error(
        fmt::format("There is no recording of job {} in {}; 'jobperf recordings' lists those there are, and "
                    "-record-db names another file.",
                    id, store->path()));
  }
  return archive;
}

Archive Archive::look_up(const Arguments& arguments, const std::string& id) {
  return if_readable<Archive>(arguments, [arguments, id](const std::shared_ptr<store::Store>& store) {
    std::ranges::for_each(store->fold(id), complain);
    return Archive(store, id, arguments);
  });
}

void Archive::reload() {
  store_->fold(id_);
  find();
  if (recordings_.empty()) throw Error(fmt::format("The recording of job {} has been deleted.", id_));
}

JobSet Archive::jobs() const {
  return recordings_.jobs(id_, os::now());
}

std::optional<JobSet> Archive::ask(Scheduler* scheduler, const SchedulerOptions& options) const {
  const JobSet recorded = jobs();
  const Job& first = recorded.jobs.front();
  const Job& stored = recordings_.of(first)->job;
  const bool is_final = recorded.kind == JobKind::single && stored.is_settled() && stored.state != "REQUEUED";
  if (scheduler == nullptr || first.is_command() || is_final) return std::nullopt;

  const auto ask_one = [&](Scheduler& asked) {
    auto set = try_to_find(asked, recorded.id);
    const auto is_the_same = [&](const Job& job) {
      return job.cluster == first.cluster || first.cluster.empty();
    };
    if (!set || !recordings_.covers(*set) || !is_the_same(set->jobs.front())) return std::optional<JobSet>();
    return set;
  };
  // Clusters often share their home folders. One that hangs is not asked twice.
  const double start_time = os::now();
  auto set = ask_one(*scheduler);
  if (set || first.cluster.empty() || !options.cluster.empty() ||
      os::now() - start_time > options.timeout_seconds / 4)
    return set;
  SchedulerOptions elsewhere = options;
  elsewhere.cluster = first.cluster;
  return ask_one(*require_scheduler(elsewhere));
}

void Archive::complete(JobSet& set, Scheduler* scheduler) const {
  for (auto& job : set.jobs) {
    const Recording* recording = recordings_.of(job);
    const bool is_needed =
        recording != nullptr && !recording->job.accounting_counts_cache && !job.accounting_counts_cache;
    if (is_needed && job.has_ended()) scheduler->add_step_details(job);
  }
  const auto endings = recordings_.complete(set);
  if (endings.empty()) return;
  try {
    store_->update(endings);
    store_->fold(id_);  // their journals may go now
  } catch (const Error& error) {
    os::debug(error.what());
  }
}

Timeline Archive::past(const Job& job) const {
  const Recording* recording = recordings_.of(job);
  return recording == nullptr || recording->is_clemsons ? Timeline() : recording->timeline;
}

Report Archive::report(JobSet set, Timelines live, size_t overview_points, Scheduler* scheduler) const {
  add_site_reports(set);
  Report report = build_report(set, std::move(live), recordings_, os::now());
  add_advice(report, scheduler);
  if (overview_points > 0) add_overview(recordings_, overview_points, report);
  return report;
}

}  // namespace jobperf::cli
