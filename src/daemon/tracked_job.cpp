#include "daemon/tracked_job.hpp"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "daemon/hook_events.hpp"
#include "model/text.hpp"
#include "os/file.hpp"

namespace jobperf::daemon {
namespace {

constexpr const char* gone_ending = "gone";

void fill_in(LocalJob& job, const LocalJob& more) {
  for (const auto field : {&LocalJob::cluster, &LocalJob::user, &LocalJob::account, &LocalJob::partition,
                           &LocalJob::array_task}) {
    if ((job.*field).empty()) job.*field = more.*field;
  }
  if (!job.uid) job.uid = more.uid;
  if (!job.cores) job.cores = more.cores;
  if (!job.memory_limit_bytes) job.memory_limit_bytes = more.memory_limit_bytes;
}

// After a restart, the GPUs that the job was seen on count for more than those that it was said to have.
std::string gpus_to_look_for(const DaemonReport& report) {
  std::vector<std::string> uuids;
  for (const auto& gpu : report.measured.gpus) {
    if (report.details_of(gpu).process_count.value_or(0) > 0) uuids.push_back(gpu.latest.uuid);
  }
  return std::ssize(uuids) >= report.job.gpu_count ? join(uuids, ",") : report.job.gpu_list;
}

bool have_a_gpu_in_common(const LocalJob& one, const LocalJob& other) {
  if (one.gpu_list.empty() || other.gpu_list.empty()) return false;
  const auto own = split(one.gpu_list, ',');
  return std::ranges::find_first_of(own, split(other.gpu_list, ',')) != own.end();
}

JobScope distrustful(JobScope scope) {
  scope.trusts_names = false;
  return scope;
}

}  // namespace

TrackedJob::TrackedJob(JobState state, const NodeAgent& agent, const config::Service& settings,
                       const System& system)
    : state_(std::move(state)),
      settings_(&settings),
      system_(&system),
      has_daemon_per_step_(agent.has_daemon_per_step()),
      witness_(agent.witness_file(report().job.id)),
      host_(distrustful(agent.scope(report().job.id)), state_, system),
      gpus_(state_),
      sampled_cpu_seconds_(report().value(Metric::cpu).value_or(0)) {}

void TrackedJob::announce(const LocalJob& job, double time) {
  LocalJob announced = job;
  fill_in(announced, report().job);
  if (announced.gpu_list != report().job.gpu_list) gpu_probe_.reset();
  state_.report.job = std::move(announced);
  state_.progress.was_announced = true;
  state_.progress.announced_time = time;
}

void TrackedJob::add(const Sighting& sighting, const ExitWatch& exits) {
  LocalJob& job = state_.report.job;
  Progress& progress = state_.progress;
  if (sighting.step.spans_job) progress.has_certain_end = true;
  if (sighting.step.spans_job && sighting.keeps_cgroup) progress.has_spanning_step = true;
  // A step that spans the job has kept its cgroup from the start, however long the prolog took.
  const double start_time = sighting.step.spans_job ? report().start_time : sighting.start_time;
  if (sighting.is_daemon) {
    if (sighting.step.number && !progress.has_spanning_step) note_step(*sighting.step.number);
    processes_[sighting.pid] = {
        .is_daemon = true, .keeps_cgroup = sighting.keeps_cgroup, .start_time = start_time};
    if (!sighting.keeps_cgroup && !last_step_time_) last_step_time_ = report().start_time;
    if (sighting.step.is_placeholder) host_.attach(sighting.pid);  // it may never have a child
    return;
  }
  fill_in(job, sighting.job);
  if (!progress.was_announced && job.gpu_count == 0) assign_gpus(sighting.job.gpu_list, job);
  add_process(sighting.pid,
              {.works = !sighting.step.is_placeholder, .start_time = start_time, .reaper = sighting.reaper},
              exits);
}

// While an earlier step keeps the cgroup, even a step that is never seen is counted.
void TrackedJob::note_step(std::int64_t number) {
  constexpr size_t most_listed = 1000;
  Progress& progress = state_.progress;
  if (number > progress.next_step && !has_steps()) progress.has_skipped_steps = true;
  progress.next_step = std::max(progress.next_step, number + 1);
  auto& seen = state_.report.seen_steps;
  if (seen.size() < most_listed && std::ranges::count(seen, std::to_string(number)) == 0)
    seen.push_back(std::to_string(number));
}

// No later step's number tells of one that came after the last that was seen. Only a prompt epilog rules it
// out.
bool TrackedJob::may_lack_steps(double end_time, std::string_view ending) const {
  const Progress& progress = state_.progress;
  return has_daemon_per_step_ && !progress.has_spanning_step &&
         (progress.has_skipped_steps || ending != epilog_ending ||
          end_time - last_step_time_.value_or(progress.last_seen_time) > close_watch_seconds);
}

bool TrackedJob::has_steps() const {
  return std::ranges::any_of(processes_, [](const auto& process) { return process.second.keeps_cgroup; });
}

void TrackedJob::add_process(int pid, Watched process, const ExitWatch& exits) {
  constexpr size_t most_watched = 1024;
  if (processes_.contains(pid)) return;
  if (processes_.size() < most_watched) process.exit_notice = exits.watch(pid);
  host_.attach(pid);
  last_scan_time_ = 0;  // it may be a monitor, whose cost only a scan takes out of the job's
  if (process.works) state_.progress.awaits_totals = true;
  processes_[pid] = std::move(process);
}

void TrackedJob::watch_gpus(const std::shared_ptr<probe::GpuFleet>& fleet) {
  gpu_probe_ = std::make_unique<probe::GpuProbe>(report().job.gpu_count, gpus_to_look_for(report()), fleet);
  gpus_ = GpuMeter(state_);
  if (report().measured.gpus.empty()) read_gpus(GpuMeter::Purpose::start);
}

void TrackedJob::processes_ended(const std::vector<int>& pids) {
  if (!end_processes(pids)) return;
  state_.progress.last_seen_time = system_->time();
  if (last_step_time_) last_step_time_ = system_->time();
}

// Returns whether any of them was one that the scheduler started for this job.
bool TrackedJob::end_processes(const std::vector<int>& pids) {
  std::set<int> reapers;
  for (const int pid : pids) {
    const auto ended = processes_.extract(pid);
    if (ended && !ended.mapped().is_daemon) reapers.insert(ended.mapped().reaper);
  }
  if (reapers.empty()) return false;
  const bool works =
      std::ranges::any_of(processes_, [](const auto& process) { return process.second.works; });
  if (!host_.read(works ? probe::Effort::routine : probe::Effort::last) || works) return true;
  // Without a cgroup, only the daemon that reaped a process still has its CPU time.
  const auto lives = [&](int pid) { return os::exists(system_->root + "/proc/" + std::to_string(pid)); };
  if (report().measured.sources.value().cpu == MeasuredBy::cgroup || std::ranges::all_of(reapers, lives))
    state_.progress.awaits_totals = false;
  return true;
}

// While jobperfd is down, a step can come and go with its cgroup, unless an older process keeps that alive.
bool TrackedJob::may_have_missed_a_step(double time) const {
  const double watched_until = std::max(report().end_time, state_.progress.last_seen_time);
  const auto is_older = [&](const auto& process) {
    return process.second.keeps_cgroup && !is_pause(process.second.start_time - watched_until);
  };
  return may_return() && is_pause(time - watched_until) && std::ranges::none_of(processes_, is_older);
}

void TrackedJob::check_presence(JobFinder& finder, const ExitWatch& exits) {
  Progress& progress = state_.progress;
  const double now = system_->time();
  if (may_have_missed_a_step(now)) progress.has_lost_totals = true;
  std::vector<int> unnoticed;
  for (const auto& [pid, process] : processes_) {
    if (!finder.lists(pid)) unnoticed.push_back(pid);
  }
  end_processes(unnoticed);
  if (!has_steps() && !progress.has_spanning_step) {
    if (const auto pid = finder.attached_process(host_.scope()))
      add_process(*pid, {.works = true, .start_time = now}, exits);
  }

  if (last_step_time_ && has_steps()) last_step_time_ = now;

  const bool is_witnessed =
      !progress.has_spanning_step && !witness_.empty() && os::exists(system_->root + witness_);
  progress.has_certain_end = progress.has_certain_end || is_witnessed;
  if (has_processes() || is_witnessed) {
    progress.last_seen_time = now;
    state_.as_last_seen.reset();
  } else if (!state_.as_last_seen) {
    state_.as_last_seen = std::make_unique<DaemonReport>(close(progress.last_seen_time, gone_ending));
  }
  was_looked_for_ = true;
}

void TrackedJob::scan_processes() {
  host_.read(probe::Effort::thorough);
  last_scan_time_ = system_->time();
}

// A job that is not seen is still sampled, as it may return. If it does not, as_last_seen is its report.
void TrackedJob::sample() {
  constexpr double shortest_rate_seconds = 0.5;
  DaemonReport& report = state_.report;
  const double now = system_->time();
  const double elapsed = now - report.end_time;
  if (!may_return() || (elapsed >= 0 && elapsed < shortest_rate_seconds)) return;
  // After a pause, a reading stands for no more than the usual interval.
  const double seconds = is_pause(elapsed) ? settings_->interval_seconds : std::max(0.0, elapsed);
  host_.read(probe::Effort::routine);
  if (!report.measured.sources) {
    report.measured.reason = "no process of the job was seen on this node";
    report.cores_used.latest = Absent{report.measured.reason};
  }
  if (const Figure cpu = report.value(Metric::cpu); cpu && elapsed > 0) {
    report.cores_used.add((*cpu - std::exchange(sampled_cpu_seconds_, *cpu)) / elapsed, elapsed);
    host_.add_gauges(seconds);
    const double run_seconds = now - report.start_time;
    const double step = settings_->interval_seconds;
    report.cores_timeline.add(Sketch::Keep::mean, run_seconds - elapsed, run_seconds,
                              *report.cores_used.latest, step);
    if (const Figure bytes = report.value(Metric::memory))
      report.memory_timeline.add(Sketch::Keep::highest, run_seconds - seconds, run_seconds, *bytes, step);
  }
  report.sampled_seconds += seconds;
  report.end_time = std::max(now, report.start_time);
  read_gpus(GpuMeter::Purpose::sample, seconds);
}

void TrackedJob::read_gpus(GpuMeter::Purpose purpose, double seconds) {
  if (!gpu_probe_) return;
  Sample sample{.last = purpose == GpuMeter::Purpose::end};
  gpu_probe_->add_to(sample, 0, [&] { return host_.processes(); });
  state_.report.measured.gpu_problem = sample.gpu_problem;
  std::vector<GpuMeter::Card> cards;
  for (auto& share : sample.gpus) {
    const probe::GpuReader& reader = gpu_probe_->reader_of(share);
    cards.push_back({std::move(share), &reader.identity(), &reader.latest()});
  }
  gpus_.add(cards, purpose, system_->time(), seconds);
  if (purpose != GpuMeter::Purpose::sample) return;
  DaemonReport& report = state_.report;
  const double until = report.run_seconds();
  for (const GpuTimeline& gpu : std::span(report.measured.gpus).first(cards.size())) {
    GpuDetails& details = report.gpu_details[gpu.latest.uuid];
    const double step = settings_->interval_seconds;
    if (const Figure& percent = gpu.latest.values[GpuMetric::utilization])
      details.utilization_timeline.add(Sketch::Keep::mean, until - seconds, until, *percent, step);
    if (const Figure& bytes = gpu.latest.values[GpuMetric::memory])
      details.memory_timeline.add(Sketch::Keep::highest, until - seconds, until, *bytes, step);
  }
}

DaemonReport TrackedJob::close(double end_time, const char* ending) {
  constexpr double just_now_seconds = 2;
  const Progress& progress = state_.progress;
  const bool has_just_ended = system_->time() - end_time < just_now_seconds;
  if (has_just_ended && may_be_there()) read_gpus(GpuMeter::Purpose::end);

  DaemonReport closed = report();
  const Figure cpu = closed.value(Metric::cpu);
  const double tail_seconds = end_time - closed.end_time;
  const bool saw_the_tail = (has_just_ended && was_looked_for_) || !progress.awaits_totals;
  if (saw_the_tail && cpu && tail_seconds > 0 && !is_pause(tail_seconds))
    closed.sampled_seconds += tail_seconds;
  closed.end_time = std::max(end_time, closed.start_time);
  closed.sampled_seconds = std::min(closed.sampled_seconds, closed.run_seconds());
  closed.ending = ending;
  closed.is_complete =
      cpu && !progress.awaits_totals && !progress.has_lost_totals && !may_have_missed_a_step(end_time);
  closed.may_lack_steps = may_lack_steps(end_time, ending);
  if (closed.is_complete && tail_seconds > 0 && !closed.cores_timeline.points.empty()) {
    closed.cores_timeline.add(Sketch::Keep::mean, closed.run_seconds() - tail_seconds, closed.run_seconds(),
                              (*cpu - sampled_cpu_seconds_) / tail_seconds, settings_->interval_seconds);
  }
  // The whole run's mean is known exactly, with the time after the last sample.
  if (const Figure mean = ratio(cpu, closed.run_seconds()); mean && closed.is_complete) {
    closed.cores_used.add(mean, 0);
    closed.cores_used.series.state.area = *mean * closed.cores_used.series.state.span;
  }
  return closed;
}

DaemonReport TrackedJob::close_without_epilog() {
  return state_.as_last_seen ? *state_.as_last_seen : close(state_.progress.last_seen_time, gone_ending);
}

DaemonReport TrackedJob::close_after_reboot() {
  DaemonReport closed = close_without_epilog();
  if (may_be_there()) {
    // It may have done anything between the last save and the crash.
    closed.ending = "reboot";
    closed.is_complete = false;
  }
  return closed;
}

bool TrackedJob::is_displaced_by(const DaemonReport& other) const {
  const auto& left = state_.as_last_seen;
  if (!left || !left->measured.sources || other.start_time <= left->end_time ||
      std::ranges::any_of(left->measured.gpus, [](const GpuTimeline& gpu) { return gpu.latest.is_shared; }))
    return false;
  return have_a_gpu_in_common(left->job, other.job);
}

// Without a hook, the list comes from an environment that a user can change.
bool TrackedJob::shares_a_gpu_with(const TrackedJob& other) const {
  const auto is_here = [](const TrackedJob& job) {
    return job.state_.progress.was_announced && job.has_processes();
  };
  return this != &other && is_here(*this) && is_here(other) &&
         have_a_gpu_in_common(report().job, other.report().job);
}

void TrackedJob::mark_gpus_as_shared() {
  for (GpuTimeline& gpu : state_.report.measured.gpus) gpu.latest.is_shared = true;
}

bool TrackedJob::is_overdue() const {
  constexpr double epilog_delay_seconds = 10;
  const Progress& progress = state_.progress;
  double patience_seconds = settings_->forget_seconds;
  if (progress.has_certain_end)
    patience_seconds = progress.was_announced ? std::min(epilog_delay_seconds, patience_seconds) : 0;
  return state_.as_last_seen && system_->time() - progress.last_seen_time >= patience_seconds;
}

}  // namespace jobperf::daemon
