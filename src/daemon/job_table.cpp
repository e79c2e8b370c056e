#include "daemon/job_table.hpp"

#include <algorithm>
#include <cmath>

#include "daemon/dcgm_mapping.hpp"
#include "daemon/hook_events.hpp"
#include "daemon/log.hpp"
#include "os/clock.hpp"

namespace jobperf::daemon {

JobTable::JobTable(const config::Service& settings, Finish finish)
    : settings_(&settings),
      finish_(std::move(finish)),
      gpus_(StateFolder{settings.state_folder}.gpu_names(), [this] { handle_exits(); }) {
  auto checkpoint = load_checkpoint(StateFolder{settings.state_folder}.jobs());
  for (auto& state : checkpoint.jobs) {
    const NodeAgent* agent = node_agent(state.report.job.engine);
    if (agent == nullptr) continue;
    const auto job = jobs_.emplace(jobs_.end(), std::move(state), *agent, settings);
    if (!checkpoint.is_of_this_boot)
      end_job(job, job->is_seen() ? job->close(job->state().progress.last_seen_time, "reboot")
                                  : job->close_unannounced());
  }
}

// Where a user could have made the id up, it names only a job of that user's.
JobTable::Jobs::iterator JobTable::find(const LocalJob& job, bool trusts_id) {
  return std::ranges::find_if(jobs_, [&](const TrackedJob& tracked) {
    const LocalJob& known = tracked.report().job;
    return known.id == job.id && known.engine == job.engine &&
           (trusts_id || !known.uid || !job.uid || known.uid == job.uid);
  });
}

JobTable::Jobs::iterator JobTable::begin_job(const LocalJob& job, double start_time) {
  has_changed_ = true;
  start_time = std::round(start_time * 1000) / 1000;  // as it is stored: it is part of the job's key
  return jobs_.emplace(
      jobs_.end(),
      JobState{unsampled_report(job, settings_->node, start_time), {.last_seen_time = start_time}},
      *node_agent(job.engine), *settings_);
}

void JobTable::end_job(Jobs::iterator job, const SiteReport& report) {
  constexpr double remembered_seconds = 600;
  finish_(report);
  std::erase_if(recent_ends_,
                [&](const auto& end) { return end.second < report.end_time - remembered_seconds; });
  recent_ends_[report.job.id] = report.end_time;
  map_gpus(report.job.id, {});
  jobs_.erase(job);
  has_changed_ = true;
}

void JobTable::handle(const SiteReport& hook_event) {
  const double time = hook_event.start_time;
  if (node_agent(hook_event.job.engine) == nullptr) return;
  auto job = find(hook_event.job, false);
  if (!hook_event.ending.empty()) {
    if (job != jobs_.end()) end_job(job, job->close(time, epilog_ending));
    return;
  }
  if (job != jobs_.end() && (job->state().progress.was_announced || !job->has_processes())) {
    if (std::abs(job->report().start_time - time) < 1e-3) return;  // told again after a crash
    end_job(job, job->close_unannounced());                        // requeued, and its epilog was missed
    job = jobs_.end();
  }
  if (job == jobs_.end()) job = begin_job(hook_event.job, time);
  job->announce(hook_event.job);
  has_changed_ = true;
}

void JobTable::look() {
  for (const auto& sighting : finder_.look()) {
    auto job = find(sighting.job, sighting.agent->has_daemon_per_step());
    if (job == jobs_.end()) {
      const auto end = recent_ends_.find(sighting.job.id);
      const bool is_left_over = end != recent_ends_.end() && sighting.start_time <= end->second;
      // A daemon comes before its children, so the child of none is of a job that has ended.
      if (is_left_over || (sighting.agent->has_daemon_per_step() && !sighting.is_daemon)) continue;
      job = begin_job(sighting.job, sighting.start_time);
    }
    const bool lacked_owner = !job->report().job.uid;
    job->add(sighting, exits_);
    has_changed_ = has_changed_ || (lacked_owner && job->report().job.uid);
  }
  std::vector<SiteReport> given_gpus;
  for (auto& job : jobs_) {
    job.check_presence(finder_, exits_);
    if (job.lacks_gpu_tally() && job.may_be_there()) given_gpus.push_back(job.report());
  }
  for (auto next = jobs_.begin(); next != jobs_.end();) {
    const auto job = next++;
    const auto displaces = [&](const SiteReport& other) { return job->is_displaced_by(other); };
    if (job->is_overdue() || std::ranges::any_of(given_gpus, displaces)) {
      end_job(job, job->close_unannounced());
    } else if (job->lacks_gpu_tally() && job->may_be_there()) {
      job->watch_gpus(gpus_.fleet_for(job->report().job));
    }
  }
}

void JobTable::handle_exits() {
  const auto pids = exits_.take_ended();
  if (pids.empty()) return;
  has_had_exits_ = true;
  for (auto& job : jobs_) job.processes_ended(pids);
}

void JobTable::sample() {
  scan_within_budget();
  for (auto& job : jobs_) job.sample();
  for (const auto& job : jobs_) {
    const std::string& id = job.report().job.id;
    if (!job.may_be_there() && mapped_.contains(id)) map_gpus(id, {});
    if (job.may_be_there() && job.gpus() != nullptr && !job.gpus()->latest().empty())
      map_gpus(id, job.gpus()->dcgm_names());
  }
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
    if (std::abs(os::system_time() - job.last_scan_time()) < shortest_pause_seconds) return;
    const double cpu_before = os::thread_cpu_seconds();
    job.scan_processes();
    scan_credit_seconds_ -= os::thread_cpu_seconds() - cpu_before;
  }
}

// The hooks do the same, but may be missed, and cannot tell where the scheduler's order is not the driver's.
void JobTable::map_gpus(const std::string& job_id, std::vector<std::string> names) {
  if (settings_->dcgm_mapping_folder.empty() || (!names.empty() && mapped_[job_id] == names)) return;
  try {
    map_job(settings_->dcgm_mapping_folder, job_id, names);
  } catch (const std::exception& error) {
    log_line(error.what());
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
    save_checkpoint(StateFolder{settings_->state_folder}.jobs(), states);
    disk_.problem.clear();
  } catch (const std::exception& error) {
    disk_.problem = error.what();
    ++disk_.failures;
  }
}

}  // namespace jobperf::daemon
