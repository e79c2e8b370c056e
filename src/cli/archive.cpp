#include "cli/archive.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/recalled_report.hpp"
#include "cli/adviser.hpp"
#include "cli/database.hpp"
#include "cli/output.hpp"
#include "cli/site_reports.hpp"
#include "model/job_id.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"

namespace jobperf::cli {
namespace {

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

}  // namespace

Archive::Archive(std::shared_ptr<store::Store> store, std::string id, Arguments arguments)
    : store_(std::move(store)), id_(std::move(id)), arguments_(std::move(arguments)) {}

void Archive::choose_among(std::vector<Recording> found) {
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
  archive.choose_among(store->find(id));
  if (archive.recordings_.empty()) {
    throw Error(
        fmt::format("There is no recording of job {} in {}; 'jobperf recordings' lists those there are, and "
                    "-record-db names another file.",
                    id, store->path()));
  }
  return archive;
}

Archive Archive::look_up(const Arguments& arguments, const std::string& id) {
  auto [store, recordings] = find_if_readable(arguments, [id](store::Store& opened) {
    std::ranges::for_each(opened.fold(id), complain);
    return opened.find(id);
  });
  Archive archive(std::move(store), id, arguments);
  archive.choose_among(std::move(recordings));
  return archive;
}

void Archive::reload() {
  store_->fold(id_);
  choose_among(store_->find(id_));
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
  add_site_reports(set, scheduler);
  Report report = build_report(set, std::move(live), recordings_, os::now());
  add_advice(report, scheduler);
  if (overview_points > 0) add_overview(recordings_, overview_points, report);
  return report;
}

}  // namespace jobperf::cli
