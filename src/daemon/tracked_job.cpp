#include "daemon/tracked_job.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/system.hpp"

namespace jobperf::daemon {
namespace {

constexpr const char* gone_ending = "gone";

void fill_in(LocalJob& job, const LocalJob& more) {
  for (const auto field : {&LocalJob::cluster, &LocalJob::user, &LocalJob::account, &LocalJob::partition}) {
    if ((job.*field).empty()) job.*field = more.*field;
  }
  if (!job.uid) job.uid = more.uid;
  if (job.user.empty() && job.uid) job.user = os::user_name(*job.uid);
  if (!job.cores) job.cores = more.cores;
  if (!job.memory_limit_bytes) job.memory_limit_bytes = more.memory_limit_bytes;
}

}  // namespace

TrackedJob::TrackedJob(JobState state, const NodeAgent& agent, const config::Service& settings)
    : state_(std::move(state)),
      settings_(&settings),
      witness_(agent.witness_file(report().job.id)),
      host_(agent.scope(report().job.id), state_),
      sampled_cpu_seconds_(report().values[Metric::cpu].value_or(0)) {
  fill_in(state_.report.job, {});
}

void TrackedJob::announce(const LocalJob& job) {
  LocalJob announced = job;
  fill_in(announced, report().job);
  if (announced.gpu_list != report().job.gpu_list) gpus_.reset();
  state_.report.job = std::move(announced);
  state_.progress.was_announced = true;
}

void TrackedJob::add(const Sighting& sighting, const ExitWatch& exits) {
  SiteReport& report = state_.report;
  Progress& progress = state_.progress;
  if (sighting.step.spans_job) progress.has_spanning_step = progress.has_certain_end = true;
  if (sighting.is_daemon) {
    daemons_.insert(sighting.pid);
    if (sighting.step.is_placeholder) host_.attach(sighting.pid);  // it may never have a child
    return;
  }
  fill_in(report.job, sighting.job);
  if (!progress.was_announced && report.job.gpu_count == 0) assign_gpus(sighting.job.gpu_list, report.job);
  add_starter(sighting.pid, {.works = !sighting.step.is_placeholder, .reaper = sighting.reaper}, exits);
}

void TrackedJob::add_starter(int pid, Starter starter, const ExitWatch& exits) {
  constexpr size_t most_watched = 1024;
  if (starters_.contains(pid)) return;
  if (starters_.size() < most_watched) starter.exit_notice = exits.watch(pid);
  host_.attach(pid);
  last_scan_time_ = 0;  // it may be a monitor, whose cost is not the job's
  if (starter.works) state_.progress.awaits_totals = true;
  starters_[pid] = std::move(starter);
}

void TrackedJob::watch_gpus(const std::shared_ptr<probe::GpuFleet>& fleet) {
  gpus_.emplace(fleet, state_);
  if (report().gpus.items.empty()) read_gpus(GpuTally::Reading::first);
}

void TrackedJob::processes_ended(const std::vector<int>& pids) {
  if (end_starters(pids)) state_.progress.last_seen_time = os::system_time();
}

bool TrackedJob::end_starters(const std::vector<int>& pids) {
  std::set<int> reapers;
  for (const int pid : pids) {
    if (const auto ended = starters_.extract(pid)) reapers.insert(ended.mapped().reaper);
  }
  if (reapers.empty()) return false;
  const bool works = std::ranges::any_of(starters_, [](const auto& starter) { return starter.second.works; });
  if (!host_.read(works ? probe::Effort::routine : probe::Effort::last) || works) return true;
  // Without a cgroup, only the daemon that reaped a process still has its CPU time.
  const auto lives = [](int pid) { return os::exists("/proc/" + std::to_string(pid)); };
  if (report().cpu_is_from_cgroup || std::ranges::all_of(reapers, lives))
    state_.progress.awaits_totals = false;
  return true;
}

void TrackedJob::check_presence(JobFinder& finder, const ExitWatch& exits) {
  Progress& progress = state_.progress;
  std::vector<int> unnoticed;
  for (const auto& [pid, starter] : starters_) {
    if (!finder.lists(pid)) unnoticed.push_back(pid);
  }
  end_starters(unnoticed);
  std::erase_if(daemons_, [&](int pid) { return !finder.lists(pid); });
  if (!has_processes() && !progress.has_spanning_step) {
    if (const auto pid = finder.attached_process(host_.scope())) add_starter(*pid, {.works = true}, exits);
  }

  const bool is_witnessed = !progress.has_spanning_step && !witness_.empty() && os::exists(witness_);
  progress.has_certain_end = progress.has_certain_end || is_witnessed;
  if (has_processes() || is_witnessed) {
    progress.last_seen_time = os::system_time();
    state_.as_last_seen.reset();
  } else if (!state_.as_last_seen) {
    state_.as_last_seen = close(progress.last_seen_time, gone_ending);
  }
}

void TrackedJob::scan_processes() {
  host_.read(probe::Effort::thorough);
  last_scan_time_ = os::system_time();
}

// After a pause of the service, a reading stands for no more than usual.
double TrackedJob::seconds_since_sample(double time) const {
  const double seconds = std::max(0.0, time - report().end_time);
  return seconds > 2 * settings_->interval_seconds ? settings_->interval_seconds : seconds;
}

void TrackedJob::sample() {
  constexpr double shortest_rate_seconds = 0.5;
  SiteReport& report = state_.report;
  const double now = os::system_time();
  // If it does not return, what is sampled meanwhile is not in as_last_seen.
  const bool may_return = is_seen() || !state_.progress.has_certain_end;
  if (!may_return || (now >= report.end_time && now - report.end_time < shortest_rate_seconds)) return;
  const double seconds = seconds_since_sample(now);
  host_.read(probe::Effort::routine);
  if (const Figure& cpu = report.values[Metric::cpu]; cpu && now > report.end_time) {
    report.cores.add((*cpu - std::exchange(sampled_cpu_seconds_, *cpu)) / (now - report.end_time),
                     now - report.end_time);
    report.memory_bytes.add(report.values[Metric::memory], seconds);
  }
  if (report.method.empty()) set_host_absent("no process of the job was seen on this node", report);
  report.sampled_seconds += seconds;
  report.end_time = std::max(now, report.start_time);
  read_gpus(GpuTally::Reading::sample, seconds);
}

void TrackedJob::read_gpus(GpuTally::Reading purpose, double seconds) {
  if (gpus_) gpus_->read(purpose, seconds, [&] { return host_.processes(); });
}

SiteReport TrackedJob::close(double end_time, const char* ending) {
  constexpr double just_now_seconds = 2;
  const bool has_just_ended = os::system_time() - end_time < just_now_seconds;
  if (has_just_ended && may_be_there()) read_gpus(GpuTally::Reading::last);

  SiteReport closed = report();
  const double tail_seconds = end_time - closed.end_time;
  const bool was_watched = has_just_ended || !state_.progress.awaits_totals;
  if (was_watched && closed.values[Metric::cpu] && tail_seconds > 0 &&
      tail_seconds < 2 * settings_->interval_seconds)
    closed.sampled_seconds += tail_seconds;
  closed.end_time = std::max(end_time, closed.start_time);
  closed.sampled_seconds = std::min(closed.sampled_seconds, closed.run_seconds());
  closed.ending = ending;
  closed.is_complete =
      closed.values[Metric::cpu] && !state_.progress.awaits_totals && !state_.progress.has_lost_totals;
  if (const Figure mean = ratio(closed.values[Metric::cpu], closed.run_seconds());
      mean && closed.is_complete) {
    closed.cores.add(mean, 0);
    closed.cores.mean = mean;
  }
  return closed;
}

SiteReport TrackedJob::close_unannounced() {
  return state_.as_last_seen ? *state_.as_last_seen : close(state_.progress.last_seen_time, gone_ending);
}

bool TrackedJob::is_displaced_by(const SiteReport& other) const {
  const auto& left = state_.as_last_seen;
  if (!left || left->method.empty() || other.start_time <= left->end_time ||
      std::ranges::any_of(left->gpus.items, &SiteGpu::is_shared))
    return false;
  const auto own = split(left->job.gpu_list, ',');
  return std::ranges::find_first_of(own, split(other.job.gpu_list, ',')) != own.end();
}

bool TrackedJob::is_overdue() const {
  constexpr double epilog_delay_seconds = 10;
  const Progress& progress = state_.progress;
  double patience_seconds = settings_->forget_seconds;
  if (progress.has_certain_end)
    patience_seconds = progress.was_announced ? std::min(epilog_delay_seconds, patience_seconds) : 0;
  return state_.as_last_seen && os::system_time() - progress.last_seen_time >= patience_seconds;
}

}  // namespace jobperf::daemon
