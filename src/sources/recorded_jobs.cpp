#include "sources/recorded_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "model/job_id.hpp"
#include "model/units.hpp"

namespace jobperf {
namespace {

constexpr double teardown_seconds = 5;

JobKind kind_of(const Job& job) {
  const size_t mark = job.id.find_first_of("_+[");
  if (mark == std::string::npos) return JobKind::single;
  return job.id[mark] == '+' ? JobKind::heterogeneous : JobKind::array;
}

// Ids wrap around, and clusters and commands have their own.
bool is_of_the_same_job(const Job& job, const Job& newest) {
  constexpr double longest_life_seconds = 60 * 86400;
  const bool may_differ = job.id != newest.id || job.attempt < newest.attempt;
  return may_differ && job.cluster == newest.cluster && job.engine == newest.engine &&
         job.user == newest.user && kind_of(job) == kind_of(newest) &&
         parent_id(job.id) == parent_id(newest.id) &&
         newest.start_time.value_or(0) - job.start_time.value_or(0) < longest_life_seconds;
}

void add_attempt(Job earlier, Job& job) {
  auto& attempts = job.earlier_attempts;
  if (earlier.attempt >= job.attempt || std::ranges::count(attempts, earlier.attempt, &Job::attempt) > 0)
    return;
  earlier.earlier_attempts.clear();
  attempts.push_back(std::move(earlier));
  std::ranges::sort(attempts, {}, &Job::attempt);
}

// A later attempt shows how this one ended, though its recorder never heard.
Job as_requeued(const Recording& recording) {
  if (recording.job.has_ended()) return as_last_seen(recording);
  Job job = as_last_seen(recording);
  job.state = "REQUEUED";
  job.notes = recording.job.notes;
  job.end_time = std::max(recording.timeline.last_time(), job.observed_time);
  if (!job.elapsed_seconds && job.start_time) job.elapsed_seconds = *job.end_time - *job.start_time;
  return job;
}

// For a scheduler that keeps only a job's last run.
void add_forgotten_attempt(const Recording& recording, Job& job) {
  const Job& recorded = recording.job;
  if (recorded.cluster == job.cluster && recorded.submit_time == job.submit_time && recorded.has_started())
    add_attempt(as_requeued(recording), job);
}

bool is_from_daemon_reports(const Job& job) {
  return job.state == "UNKNOWN" && !job.submit_time && job.start_time && job.end_time;
}

// A scheduler tells less of an ended job than it did of the running one.
void add_forgotten(const Job& recorded, Job& job) {
  if (is_from_daemon_reports(job) && recorded.submit_time) {
    job.name = recorded.name;
    job.account = recorded.account;
    job.partition = recorded.partition;
    job.requested = recorded.requested;
    job.nodes = recorded.nodes;
  }
  const bool knows_shares = !recorded.nodes.empty() && recorded.nodes.front().cores;
  if (job.has_ended() && knows_shares && recorded.node_names() == job.node_names())
    job.nodes = recorded.nodes;
  if (job.nodes.empty()) job.nodes = recorded.nodes;
  if (job.steps.empty() && recorded.is_settled()) job.steps = recorded.steps;
  job.requested.gpus.raise_to(recorded.requested.gpus);
  job.shares_gpus = job.shares_gpus || recorded.shares_gpus;
  job.memory_is_per_core = job.memory_is_per_core || recorded.memory_is_per_core;
  job.memory_is_per_gpu = job.memory_is_per_gpu || recorded.memory_is_per_gpu;
  job.is_exclusive = job.is_exclusive || recorded.is_exclusive;
  job.is_interactive = job.is_interactive || recorded.is_interactive;
  if (!job.tasks) job.tasks = recorded.tasks;
  if (job.layout.empty()) job.layout = recorded.layout;
  if (!job.gpu_shards) job.gpu_shards = recorded.gpu_shards;
  if (!job.gpu_mps) job.gpu_mps = recorded.gpu_mps;
  if (job.accounting_counts_cache) return;
  job.accounting_counts_cache = recorded.accounting_counts_cache;
  job.accounting_counts_pages_once = recorded.accounting_counts_pages_once;
  job.accounting_poll_seconds = recorded.accounting_poll_seconds;
  job.memory_limit_is_enforced = recorded.memory_limit_is_enforced;
}

}  // namespace

Job as_last_seen(const Recording& recording) {
  Job job = recording.job;
  for (auto& step : job.steps) {
    if (!step.end_time) step.state = "UNKNOWN";
  }
  if (job.has_ended()) return job;
  const double last_time = std::max(recording.timeline.last_time(), job.observed_time);
  if (job.is_running()) job.elapsed_seconds.add(last_time - job.observed_time);
  job.notes.push_back(
      fmt::format("The job was {} when it was last recorded, at {}; nothing here can tell what became of it.",
                  job.state, format_local_time(last_time)));
  job.state = "UNKNOWN";
  return job;
}

Job as_known_now(const Recording& recording, double now) {
  const bool is_fresh = now - recording.timeline.last_time() < recording.interval_seconds + teardown_seconds;
  return recording.recorder_is_alive && is_fresh && !recording.job.has_ended() ? recording.job
                                                                               : as_last_seen(recording);
}

Recordings::Recordings(std::vector<Recording> recordings) : all_(std::move(recordings)) {
  for (size_t index = 0; index < all_.size(); ++index) by_raw_id_.emplace(all_[index].job.raw_id, index);
}

const Recording* Recordings::of(const Job& job) const {
  // Accounting may number attempts otherwise, and Clemson's tool keeps no cluster or submit time.
  constexpr double same_start_seconds = 2;
  const auto [first, last] = by_raw_id_.equal_range(job.raw_id);
  const Recording* found = nullptr;
  for (auto entry = first; entry != last; ++entry) {
    const Recording& recording = all_[entry->second];
    const Job& recorded = recording.job;
    if (recorded.key() == job.key()) return &recording;
    const bool starts_alike =
        job.start_time && std::abs(*job.start_time - recorded.start_time.value_or(0)) <= same_start_seconds;
    // A recorder that could not ask the scheduler knows only about when the job began.
    const bool starts_within = !recorded.submit_time && !recording.is_clemsons && job.start_time &&
                               recorded.start_time >= job.start_time &&
                               (!job.end_time || recorded.start_time <= job.end_time);
    // jobperfd may first see a job well after its start.
    const bool overlaps = is_from_daemon_reports(job) && recorded.start_time <= job.end_time &&
                          job.start_time <= recording.timeline.last_time();
    const bool is_alike = (starts_alike || starts_within || overlaps) && recorded.engine == job.engine &&
                          (recorded.cluster == job.cluster || recording.is_clemsons);
    if (is_alike && found == nullptr) found = &recording;
  }
  return found;
}

bool Recordings::covers(const JobSet& set) const {
  const auto is_recorded = [&](const Job& job) { return of(job) != nullptr; };
  return std::ranges::any_of(set.jobs, [&](const Job& job) {
    return is_recorded(job) || std::ranges::any_of(job.earlier_attempts, is_recorded);
  });
}

JobSet Recordings::jobs(const std::string& id, double now) const {
  std::vector<const Recording*> newest_first;
  newest_first.reserve(all_.size());
  for (const auto& recording : all_) newest_first.push_back(&recording);
  std::ranges::sort(newest_first, std::greater(), [](const Recording* recording) {
    return std::tuple(std::floor(recording->job.start_time.value_or(0)), !recording->is_clemsons,
                      recording->job.start_time);
  });

  const Job& newest = newest_first.front()->job;
  std::map<std::pair<size_t, std::string>, Job> jobs;  // so that task 10 follows task 9
  bool has_namesakes = false;
  for (const Recording* recording : newest_first) {
    const Job& job = recording->job;
    if (&job != &newest && !is_of_the_same_job(job, newest)) {
      has_namesakes = has_namesakes || !recording->is_clemsons;
      continue;
    }
    const auto [entry, is_new] = jobs.try_emplace({job.id.size(), job.id}, as_known_now(*recording, now));
    if (!is_new) add_attempt(as_requeued(*recording), entry->second);
  }

  const bool names_the_whole = short_id(id) == parent_id(newest.id);
  JobSet set{.id = names_the_whole ? whole_id(newest.id) : newest.id,
             .kind = names_the_whole ? kind_of(newest) : JobKind::single};
  for (auto& [order, job] : jobs) set.jobs.push_back(std::move(job));
  for (auto& job : set.jobs) {
    if (set.kind != JobKind::single) job.notes.emplace_back("Only the recorded parts of the job are shown.");
    if (!has_namesakes) continue;
    job.notes.emplace_back(
        "This is the newest recording with this id; --cluster or --started chooses among those that 'jobperf "
        "recordings' lists.");
  }
  return set;
}

JobSet Recordings::with_recorded_words(JobSet set) const {
  for (auto& job : set.jobs) {
    const auto [first, last] = by_raw_id_.equal_range(job.raw_id);
    for (auto entry = first; entry != last; ++entry) add_forgotten_attempt(all_[entry->second], job);
  }
  for_each_attempt(set.jobs, [&](Job& job) {
    const Recording* recording = of(job);
    if (recording == nullptr) return;
    const Job& recorded = recording->job;
    if (job.state == "UNKNOWN" && (recorded.has_ended() || job.nodes.empty())) job = as_last_seen(*recording);
    add_forgotten(recorded, job);
  });
  return set;
}

std::vector<Job> Recordings::unrecorded_endings(const JobSet& set) const {
  std::vector<Job> endings;
  for_each_attempt(set.jobs, [&](const Job& job) {
    const Recording* recording = job.has_ended() && job.end_time ? of(job) : nullptr;
    if (recording == nullptr || recording->job.is_settled() || recording->is_clemsons) return;
    Job& ending = endings.emplace_back(job);
    ending.submit_time = recording->job.submit_time;
    ending.attempt = recording->job.attempt;
  });
  return endings;
}

}  // namespace jobperf
