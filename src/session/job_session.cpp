#include "session/job_session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/overview.hpp"
#include "model/error.hpp"
#include "model/job_id.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"
#include "os/system.hpp"
#include "session/judge.hpp"
#include "sources/reported_jobs.hpp"
#include "store/ownership.hpp"

namespace jobperf {
namespace {

// Whether accounting's own figures mean something else under other settings.
bool depends_on_settings(const Job& job, const Thresholds& thresholds) {
  const Figure share = ratio(sweep_memory(list_of(job.steps), busiest_node_share),
                             ratio(job.requested.memory_bytes, job.requested.nodes));
  // A short run that is judged all the same has seen enough polls only where they come often.
  constexpr double short_seconds = 300;
  const double seconds = job.elapsed_seconds.value_or(0);
  return share.value_or(0) * thresholds.memory_margin > 1 ||
         (seconds >= thresholds.min_runtime_seconds && seconds < short_seconds) ||
         std::ranges::any_of(job.steps, [&](const Step& step) {
           return step.memory_peak_bytes && ran_between_polls(step, job);
         });
}

}  // namespace

JobSession::JobSession(SessionOptions options, Scheduler* scheduler)
    : options_(std::move(options)), scheduler_(scheduler) {
  if (!options_.reports_folder.empty())
    context_.daemon_folder = std::make_shared<sources::DaemonFolder>(options_.reports_folder, options_.warn);
  if (options_.ask_prometheus)
    context_.prometheus =
        std::make_shared<sources::PrometheusHistory>(options_.ask_prometheus, options_.warn);
}

void JobSession::keep_chosen(std::vector<Recording> found) {
  std::erase_if(found, [&](const Recording& recording) {
    return !may_share_server(id_, recording.job.id) ||
           !options_.recordings.chooses(recording.job.cluster, recording.job.start_time);
  });
  context_.recordings = Recordings(std::move(found));
}

bool JobSession::read_recordings(const std::string& id) {
  id_ = id;
  auto found = find_if_readable(options_.recordings, id);
  store_ = std::move(found.store);
  keep_chosen(std::move(found.recordings));
  return !context_.recordings.empty();
}

Monitor& JobSession::watch(const std::string& id, MonitorOptions options) {
  if (scheduler_ == nullptr) throw_no_scheduler();
  if (context_.daemon_folder) context_.daemon_folder->keep_all();
  // A watch inside a job lives on the job's memory, and thousands of them must not all ask Prometheus.
  if (context_.prometheus && scheduler_->enclosing_job(id)) context_.prometheus.reset();
  if (context_.prometheus && !options.wants_own_samplers) {
    options.needs_no_samplers = [this, otherwise = options.needs_no_samplers](const Job& job) {
      return (otherwise && otherwise(job)) || (!sources::is_own(job) && is_seen_by_the_site(job));
    };
  }
  context_.live_interval_seconds = options.interval_seconds;
  options.past = [this](const Job& job) {
    const Recording* recording = context_.recordings.of(job);
    return recording == nullptr || recording->is_clemsons ? Timeline() : recording->timeline;
  };
  return monitor_.emplace(*scheduler_, id, std::move(options));
}

bool JobSession::is_being_recorded(const Job& job) const {
  constexpr double fresh_seconds = 60;
  const Recording* recording = context_.recordings.of(job);
  return recording != nullptr && !recording->is_clemsons && recording->samples > 0 &&
         os::now() - recording->timeline.last_time() < fresh_seconds;
}

bool JobSession::owns_recordings() const {
  return store_ && store::is_our_own(store_->path());
}

Monitor* JobSession::look(const std::string& id, MonitorOptions options) {
  constexpr double accounting_lag_seconds = 4;
  // Samplers cost the job a step and some memory, so a fresh recording is used instead. Inside a job of one
  // node they cost no step.
  const bool is_inside = scheduler_ != nullptr && scheduler_->enclosing_job(id);
  if (!options.wants_all_details && !options.wants_own_samplers && options.listeners.empty()) {
    options.needs_no_samplers = [this, is_inside](const Job& job) {
      return is_being_recorded(job) && (!is_inside || job.nodes.size() > 1);
    };
  }
  try {
    Monitor& monitor = watch(id, std::move(options));
    monitor.refresh();
    if (!monitor.is_running()) monitor.await_ending(accounting_lag_seconds);
    store_endings();
    return &monitor;
  } catch (const Error& error) {
    monitor_.reset();
    const bool is_recorded = !context_.recordings.empty();
    if (!is_recorded) {
      if (!context_.daemon_folder) throw;
      auto job = sources::job_of_reports(
          context_.daemon_folder->reports_of(os::user_name(os::user_id()), short_id(id), os::now()));
      if (!job) throw;
      stand_in_ = {.id = job->id, .jobs = {std::move(*job)}};
    }
    if (scheduler_ == nullptr ||
        (is_recorded && context_.recordings.jobs(id_, os::now()).jobs.front().is_command()))
      return nullptr;
    notes_.push_back(fmt::format("This is from {} alone. {}",
                                 is_recorded ? "the recording" : "jobperfd's reports", error.what()));
    return nullptr;
  }
}

void JobSession::take_command(const Job& job, const Timeline& timeline, double interval_seconds) {
  stand_in_ = {.id = job.id, .jobs = {job}};
  context_.live = {{job.key(), timeline}};
  context_.live_interval_seconds = interval_seconds;
}

void JobSession::load(std::string id) {
  monitor_.reset();
  if (context_.daemon_folder) context_.daemon_folder->keep_all();
  const auto enclosing = id.empty() && scheduler_ != nullptr ? scheduler_->enclosing_job("") : std::nullopt;
  FoundRecordings found;
  if (enclosing || !id.empty())
    found = find_recordings(options_.recordings, {enclosing ? enclosing->id : id});
  if (enclosing && !found.recordings.empty()) id = enclosing->id;
  store_ = id.empty() ? open_store(options_.recordings) : found.store;
  if (id.empty()) {
    const auto summaries = store_->list();
    if (summaries.empty())
      throw Error(fmt::format("There are no recordings in {}; make one with 'jobperf submit' or -record.",
                              store_->path()));
    id = summaries.back().job_id;
    found.recordings = store_->find(id);
  }
  id_ = std::move(id);
  keep_chosen(std::move(found.recordings));
  if (context_.recordings.empty()) {
    if (load_site_history()) return;
    throw Error(
        fmt::format("There is no recording of job {} in {}; 'jobperf recordings' lists those there are, and "
                    "-record-db names another file.",
                    id_, store_->path()));
  }
  const JobSet recorded = context_.recordings.jobs(id_, os::now());
  if (!options_.recordings.started.empty() && !recorded.jobs.front().earlier_attempts.empty())
    notes_ = {
        "Several attempts started then, and this is the last of them; a more exact --started, as in "
        "'2026-03-01 08:15:30', chooses another."};
  ask_about_recorded_job();
}

void JobSession::reload() {
  constexpr double question_pause_seconds = 60;
  if (context_.recordings.empty()) {
    if (os::now() >= asked_time_ + question_pause_seconds) load_site_history();
    return;
  }
  store_->fold(id_);
  keep_chosen(store_->find(id_));
  if (context_.recordings.empty()) throw Error(fmt::format("The recording of job {} has been deleted.", id_));
  const auto is_recorded_as_ended = [](const Recording& recording) { return recording.job.has_ended(); };
  if (os::now() >= asked_time_ + question_pause_seconds ||
      std::ranges::all_of(context_.recordings.all(), is_recorded_as_ended))
    ask_about_recorded_job();
}

bool JobSession::goes_on() const {
  const auto may_grow = [](const Recording& recording) { return recording.may_be_growing(os::now()); };
  return answer_ ? !std::ranges::all_of(answer_->jobs, &Job::has_ended)
                 : std::ranges::any_of(context_.recordings.all(), may_grow);
}

// The answer counts only if the scheduler still knows that very job, and not another with its id.
void JobSession::ask_about_recorded_job() {
  const Recordings& recordings = context_.recordings;
  const JobSet recorded = recordings.jobs(id_, os::now());
  const Job& first = recorded.jobs.front();
  const Job& stored = recordings.of(first)->job;
  const bool is_final = recorded.kind == JobKind::single && stored.is_settled() && stored.state != "REQUEUED";
  answer_.reset();
  asked_time_ = os::now();
  if (scheduler_ == nullptr || first.is_command() || is_final) return;

  const auto ask = [&](Scheduler& scheduler) {
    try {
      JobSet set = scheduler.find(recorded.id);
      if (recordings.covers(set) && (first.cluster.empty() || set.jobs.front().cluster == first.cluster))
        answer_ = std::move(set);
    } catch (const Error& error) {
      os::debug(error.what());
    }
  };
  ask(*scheduler_);
  // Clusters often share their home folders. One that hangs is not asked twice.
  const bool was_slow = os::now() - asked_time_ > options_.scheduler.timeout_seconds / 4;
  if (!answer_ && !first.cluster.empty() && options_.scheduler.cluster.empty() && !was_slow &&
      !other_cluster_) {
    SchedulerOptions elsewhere = options_.scheduler;
    elsewhere.cluster = first.cluster;
    other_cluster_ = require_scheduler(elsewhere);
    ask(*other_cluster_);
    if (answer_) scheduler_ = other_cluster_.get();
  }
  if (answer_) store_endings();
}

// The scheduler adds its settings to its own word of the ended jobs. It is asked for them once, and only if
// needed.
JobSet JobSession::with_settings(JobSet set) const {
  for_each_attempt(set.jobs, [&](Job& job) {
    if (!job.has_ended() || !job.has_started() || job.accounting_counts_cache) return;
    const Recording* recording = context_.recordings.of(job);
    if (recording != nullptr && recording->job.accounting_counts_cache) return;
    const bool has_other_sources = recording != nullptr || context_.daemon_folder || context_.prometheus ||
                                   context_.live.contains(job.key());
    if (options_.shows_bounds || has_other_sources || depends_on_settings(job, options_.thresholds))
      scheduler_->add_step_details(job);
  });
  return set;
}

JobSet JobSession::jobs() const {
  if (!monitor_ && !answer_) return stand_in_ ? *stand_in_ : context_.recordings.jobs(id_, os::now());
  return context_.recordings.with_recorded_words(with_settings(monitor_ ? monitor_->jobs() : *answer_));
}

void JobSession::store_endings() {
  if (context_.recordings.empty() || (!monitor_ && !answer_)) return;
  const std::vector<Job> endings = context_.recordings.unrecorded_endings(jobs());
  if (endings.empty()) return;
  try {
    store_->update(endings);
    store_->fold(id_);  // their journals can be removed now
  } catch (const Error& error) {
    os::debug(error.what());
  }
}

Report JobSession::report(size_t overview_points) {
  return build(jobs(), overview_points);
}

Report JobSession::report_as(JobSet ended) {
  return build(context_.recordings.with_recorded_words(with_settings(std::move(ended))), 0);
}

Report JobSession::build(const JobSet& set, size_t overview_points) {
  if (monitor_) context_.live = monitor_->timelines();
  Report report = build_report(set, gather_, os::now());
  if (monitor_) context_.live.clear();  // a copy of a thousand nodes' timelines is large
  std::ranges::copy(monitor_ ? monitor_->notes() : notes_, std::back_inserter(report.notes));
  judge(report);
  if (overview_points > 0) add_overview(overview_points, report);
  if (options_.shows_processes) add_details(monitor_ ? monitor_->details() : JobDetails(), report);
  return report;
}

void JobSession::judge(Report& report) {
  jobperf::judge(report, options_.thresholds, scheduler_, options_.needs_partition_limits);
}

std::vector<const Recording*> JobSession::recordings() {
  std::vector<const Recording*> found;
  const JobSet set = jobs();
  for_each_attempt(set.jobs, [&](const Job& job) {
    if (const Recording* recording = context_.recordings.of(job)) found.push_back(recording);
  });
  if (found.empty()) {
    add_site_recordings(report());
    for (const auto& recording : site_recordings_) found.push_back(&recording);
  }
  return found;
}

}  // namespace jobperf
