#include "daemon/job_table.hpp"

#include <algorithm>
#include <cmath>

#include "daemon/dcgm_mapping.hpp"
#include "daemon/hook_events.hpp"
#include "daemon/log.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"

namespace jobperf::daemon {

JobTable::JobTable(const config::Service& settings, Finish finish, System system)
    : settings_(&settings),
      finish_(std::move(finish)),
      system_(std::move(system)),
      boot_id_(trim(probe::Procfs(system_.root).system_file("sys/kernel/random/boot_id"))),
      gpus_(StateFolder{settings.state_folder}.gpu_names(), [this] { handle_exits(); }) {
  auto checkpoint = load_checkpoint(StateFolder{settings.state_folder}.jobs(), boot_id_);
  recent_ends_ = std::move(checkpoint.ends);
  for (auto& state : checkpoint.jobs) {
    const NodeAgent* agent = node_agent(state.report.job.engine);
    if (agent == nullptr) continue;
    const auto job = jobs_.emplace(jobs_.end(), std::move(state), *agent, settings, system_);
    if (!checkpoint.is_of_this_boot) end_job(job, job->close_after_reboot());
  }
}

// If a user could have made the id up, it matches only that user's own job.
JobTable::Jobs::iterator JobTable::find(const LocalJob& job, bool trusts_id) {
  return std::ranges::find_if(jobs_, [&](const TrackedJob& tracked) {
    const LocalJob& known = tracked.report().job;
    return known.id == job.id && known.engine == job.engine &&
           (trusts_id || !known.uid || !job.uid || known.uid == job.uid);
  });
}

JobTable::Jobs::iterator JobTable::begin_job(const LocalJob& job, double start_time) {
  has_changed_ = true;
  start_time = std::round(start_time * 1000) / 1000;  // it is part of the job's key, so round it as files do
  return jobs_.emplace(
      jobs_.end(),
      JobState{unsampled_report(job, settings_->node, start_time), {.last_seen_time = start_time}},
      *node_agent(job.engine), *settings_, system_);
}

void JobTable::end_job(Jobs::iterator job, const DaemonReport& report) {
  constexpr double remembered_seconds = 600;
  finish_(report);
  std::erase_if(recent_ends_,
                [&](const auto& end) { return end.second < report.end_time - remembered_seconds; });
  recent_ends_[report.job.id] = report.end_time;
  map_gpus(report.job.id, {});
  jobs_.erase(job);
  has_changed_ = true;
}

// After a crash, events come again that the saved state has taken in.
bool JobTable::was_handled(const DaemonReport& event, const TrackedJob* job) const {
  constexpr double rounding_seconds = 0.002;
  const double time = event.start_time;
  if (job != nullptr && job->state().progress.was_announced) {
    const double announced_time = std::max(job->state().progress.announced_time, job->report().start_time);
    if (event.ending.empty() && std::abs(announced_time - time) < rounding_seconds) return true;
  }
  const auto end = recent_ends_.find(event.job.id);
  return end != recent_ends_.end() && time < end->second + (event.ending.empty() ? 0 : rounding_seconds);
}

void JobTable::handle(const DaemonReport& hook_event) {
  const double time = hook_event.start_time;
  if (node_agent(hook_event.job.engine) == nullptr) return;
  auto job = find(hook_event.job, false);
  if (was_handled(hook_event, job == jobs_.end() ? nullptr : &*job)) return;
  if (!hook_event.ending.empty()) {
    if (job != jobs_.end()) end_job(job, job->close(time, epilog_ending));
    return;
  }
  if (job != jobs_.end() && (job->state().progress.was_announced || job->has_left())) {
    end_job(job, job->close_without_epilog());  // requeued, and its epilog was missed
    job = jobs_.end();
  }
  if (job == jobs_.end()) job = begin_job(hook_event.job, time);
  job->announce(hook_event.job, time);
  has_changed_ = true;
}

void JobTable::look() {
  for (const auto& sighting : finder_.look()) {
    auto job = find(sighting.job, sighting.agent->has_daemon_per_step());
    if (job == jobs_.end()) {
      const auto end = recent_ends_.find(sighting.job.id);
      const bool is_left_over = end != recent_ends_.end() && sighting.start_time <= end->second;
      // A step's daemon is sighted before its children, so a child of an unknown job outlived that job.
      if (is_left_over || (sighting.agent->has_daemon_per_step() && !sighting.is_daemon)) continue;
      job = begin_job(sighting.job, sighting.start_time);
    }
    const bool lacked_owner = !job->report().job.uid;
    job->add(sighting, exits_);
    has_changed_ = has_changed_ || (lacked_owner && job->report().job.uid);
  }
  std::vector<DaemonReport> given_gpus;
  for (auto& job : jobs_) {
    if (const LocalJob& known = job.report().job; known.user.empty() && known.uid)
      job.name_user(user_names_.of(*known.uid));
    job.check_presence(finder_, exits_);
    if (job.lacks_gpu_probe() && job.may_be_there()) given_gpus.push_back(job.report());
  }
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    const auto job = next++;
    const auto displaces = [&](const DaemonReport& other) { return job->is_displaced_by(other); };
    if (job->is_overdue() || std::ranges::any_of(given_gpus, displaces)) {
      end_job(job, job->close_without_epilog());
    } else if (job->lacks_gpu_probe() && job->may_be_there()) {
      job->watch_gpus(gpus_.fleet_for(job->report().job));
    }
  }
}

void JobTable::processes_ended(const std::vector<int>& pids) {
  if (pids.empty()) return;
  has_had_exits_ = true;
  for (auto& job : jobs_) job.processes_ended(pids);
}

void JobTable::sample() {
  scan_within_budget();
  for (auto& job : jobs_) {
    job.sample();
    // Jobs with shards share their card even while none has a process on it.
    const auto is_neighbour = [&](const TrackedJob& other) { return job.shares_a_gpu_with(other); };
    if (job.report().job.gpu_count > 0 && std::ranges::any_of(jobs_, is_neighbour)) job.mark_gpus_as_shared();
  }
  // A job may have ended while the folder could not be changed.
  for (const auto& [id, names] : std::map(mapped_)) {
    const auto has_it = [&id](const TrackedJob& job) { return job.report().job.id == id; };
    if (std::ranges::none_of(jobs_, has_it)) map_gpus(id, {});
  }
  for (const auto& job : jobs_) {
    const std::string& id = job.report().job.id;
    if (!job.may_be_there() && mapped_.contains(id)) map_gpus(id, {});
    if (job.may_be_there() && !job.gpus().dcgm_names().empty()) map_gpus(id, job.gpus().dcgm_names());
  }
}

void JobTable::glance() {
  for (auto& job : jobs_) job.glance();
}

// Scanning a job's processes costs ten times what reading its cgroup does, so the jobs take turns.
void JobTable::scan_within_budget() {
  constexpr double share_of_a_core = 0.0003;
  constexpr double shortest_pause_seconds = 25;
  const double allowance =
      share_of_a_core * std::max(settings_->interval_seconds, config::Service().interval_seconds);
  scan_credit_seconds_ = std::min(scan_credit_seconds_ + allowance, allowance);
  for (size_t turns = jobs_.size(); turns > 0 && scan_credit_seconds_ > 0; --turns) {
    TrackedJob& job = *std::ranges::min_element(jobs_, {}, &TrackedJob::last_scan_time);
    if (std::abs(system_.time() - job.last_scan_time()) < shortest_pause_seconds) return;
    const double cpu_before = probe::reading_cpu_seconds();
    job.scan_processes();
    scan_credit_seconds_ -= probe::reading_cpu_seconds() - cpu_before;
  }
}

// The hooks map GPUs too, but they may be missed, and they cannot tell when the scheduler numbers the cards
// differently from the driver.
void JobTable::map_gpus(const std::string& job_id, std::vector<std::string> names) {
  if (settings_->dcgm_mapping_folder.empty() || (!names.empty() && mapped_[job_id] == names)) return;
  constexpr double patience_seconds = 0.25;
  constexpr double pause_seconds = 60;
  if (os::now() < next_mapping_time_) return;
  try {
    map_job(settings_->dcgm_mapping_folder, job_id, names, patience_seconds);
  } catch (const std::exception& error) {
    log_line(error.what());
    next_mapping_time_ = os::now() + pause_seconds;
    return;
  }
  mapped_.erase(job_id);
  if (!names.empty()) mapped_[job_id] = std::move(names);
}

void JobTable::save() {
  std::vector<const JobState*> states;
  states.reserve(jobs_.size());
  for (const auto& job : jobs_) states.push_back(&job.state());
  has_changed_ = false;
  try {
    save_checkpoint(StateFolder{settings_->state_folder}.jobs(), boot_id_, states, recent_ends_);
    disk_.problem.clear();
  } catch (const std::exception& error) {
    disk_.problem = error.what();
    ++disk_.failures;
  }
}

}  // namespace jobperf::daemon
