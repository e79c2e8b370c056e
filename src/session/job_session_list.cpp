// The part of JobSession that reports on many jobs.

#include <algorithm>

#include "model/job_id.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/system.hpp"
#include "session/job_session.hpp"
#include "sources/reported_jobs.hpp"

namespace jobperf {
namespace {

std::vector<Recording> recordings_to_list(const RecordingOptions& options, const JobQuery& query) {
  const double since_time = query.since_time.value_or(0);
  if (query.ids.empty()) return open_store(options)->find_since(since_time);
  auto recordings = find_recordings(options, query.ids).recordings;
  std::erase_if(recordings, [&](const Recording& recording) {
    const Job& job = recording.job;
    return std::max({recording.timeline.last_time(), job.observed_time, job.end_time.value_or(0)}) <
           since_time;
  });
  return recordings;
}

bool is_named_by_its_own_number(const Job& job, const JobQuery& query) {
  const auto names_it = [&](const std::string& id) { return names_job(id, job.id); };
  return std::ranges::count(query.ids, job.raw_id) > 0 && std::ranges::none_of(query.ids, names_it);
}

}  // namespace

void JobSession::list(const JobQuery& query, const std::function<void(Report)>& visit,
                      const std::function<void()>& on_no_accounting) {
  context_.wants_histories = false;
  if (query.ids.empty()) context_.prometheus.reset();  // it would take a question for each job
  const auto report_on = [&](JobSet set) {
    visit(build_report(context_.recordings.with_recorded_words(std::move(set)), gather_, os::now()));
  };
  const auto set_of = [](Job job) {
    JobSet set{.id = job.id};
    set.jobs.push_back(std::move(job));
    return set;
  };
  if (scheduler_ == nullptr) {
    context_.recordings = Recordings(recordings_to_list(options_.recordings, query));
    for (const auto& recording : context_.recordings.all()) {
      if (options_.recordings.chooses(recording.job.cluster, recording.job.start_time))
        visit(build_report(set_of(as_known_now(recording, os::now())), gather_, os::now()));
    }
    return;
  }

  auto found = find_if_readable(options_.recordings, query.ids, query.since_time.value_or(0));
  context_.recordings = Recordings(std::move(found.recordings));
  std::set<std::string> listed_ids;
  const Remembered remembered = scheduler_->list_jobs(query, [&](Job job) {
    if (context_.daemon_folder) listed_ids.insert(short_id(job.raw_id));
    // Its journal may be named after another task of its array.
    if (found.store && is_named_by_its_own_number(job, query) && context_.recordings.of(job) == nullptr) {
      auto recordings = find_if_readable(options_.recordings, job.id).recordings;
      std::ranges::copy(context_.recordings.all(), std::back_inserter(recordings));
      context_.recordings = Recordings(std::move(recordings));
    }
    report_on(with_settings(set_of(std::move(job))));
  });
  if (!query.ids.empty() || remembered == Remembered::all) return;
  if (remembered == Remembered::none) on_no_accounting();
  if (context_.daemon_folder)
    list_reported(query, std::move(listed_ids), [&](Job job) { report_on(set_of(std::move(job))); });
}

// The cluster's other ended jobs, which only jobperfd's reports remember.
void JobSession::list_reported(const JobQuery& query, std::set<std::string> listed_ids,
                               const std::function<void(Job)>& visit) {
  sources::DaemonFolder& folder = *context_.daemon_folder;
  const Census census = scheduler_->census();
  listed_ids.insert(census.unlisted_active_ids.begin(), census.unlisted_active_ids.end());
  std::vector<std::string> names = query.users.empty() ? folder.users() : query.users;
  if (query.users.empty()) names.push_back(os::user_name(os::user_id()));
  for (const auto& user : std::set(names.begin(), names.end())) {
    for (const auto& id : folder.job_ids(user, query.since_time.value_or(0), listed_ids)) {
      for (auto& job : sources::attempts_of_reports(folder.reports_of(user, id, os::now()), census.engine,
                                                    census.cluster)) {
        if (lower_case(job.user) == lower_case(user))
          visit(std::move(job));  // users can edit their reports, and could name someone else
      }
    }
  }
}

}  // namespace jobperf
