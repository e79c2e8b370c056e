#include "collect/monitor.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "model/error.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/log.hpp"

namespace jobperf {
namespace {

// Each task of an array needs a launch of its own, which the controller must serve.
constexpr long most_sampled_tasks = 8;

std::vector<Step> ended_steps(const Job& job) {
  std::vector<Step> steps = job.steps;
  std::erase_if(steps, [](const Step& step) { return !step.end_time; });
  return steps;
}

// Otherwise the scheduler's polling may have seen a peak that the node cannot vouch for.
bool knows_its_peak(const NodeTimeline& node) {
  const auto latest = [&](Metric metric) { return node.series[metric].latest(); };
  return node.sources && node.sources->memory == MeasuredBy::cgroup && latest(Metric::memory_peak_upper) &&
         !are_far_apart(latest(Metric::memory_peak).value_or(0), *latest(Metric::memory_peak_upper));
}

// The scheduler was asked up to a minute after the samplers had died with the job.
void end_with_samples(const Timeline& timeline, double interval_seconds, Job& job) {
  constexpr double longest_delay_seconds = 70;
  const double late_seconds = job.end_time.value_or(0) - timeline.last_time() - (interval_seconds / 2);
  if (late_seconds <= 0 || late_seconds > longest_delay_seconds ||
      job.elapsed_seconds.value_or(0) < late_seconds)
    return;
  *job.end_time -= late_seconds;
  job.elapsed_seconds.add(-late_seconds);
}

}  // namespace

Monitor::Monitor(Scheduler& scheduler, std::string id, MonitorOptions options)
    : scheduler_(&scheduler), id_(std::move(id)), options_(std::move(options)) {}

Monitor::~Monitor() {
  for (auto& [key, part] : parts_) part.collector->request_stop();
}

void Monitor::ask() {
  jobs_ = scheduler_->find(id_);
  for (auto& job : jobs_.jobs) {
    const auto part = parts_.find(job.key());
    if (part == parts_.end() || !(job.has_ended() || job.state == "COMPLETING")) continue;
    Collector& collector = *part->second.collector;
    if (job.has_ended()) {
      collector.request_stop();
      collector.wait_until_stopped();
    }
    if (job.end_is_guessed) end_with_samples(collector.timeline(), options_.interval_seconds, job);
    if (part->second.dies_with_job)
      collector.excuse_deaths(job.start_time.value_or(0) + job.elapsed_seconds.value_or(0));
  }
}

void Monitor::refresh() {
  ask();
  announce_jobs();
  std::set<std::string> current;
  std::vector<const Job*> running;
  for (const auto& job : jobs_.jobs) {
    current.insert(job.key());
    if (job.is_running()) running.push_back(&job);
  }
  for (const auto& [key, part] : parts_) {
    if (!current.contains(key)) requeued_.emplace(key, part.collector->timeline());
  }
  std::erase_if(parts_, [&](const auto& part) { return !current.contains(part.first); });

  const bool too_many = jobs_.kind == JobKind::array && std::ssize(running) > most_sampled_tasks;
  for (auto& job : jobs_.jobs) {
    if (!job.is_running()) continue;
    if (too_many && !parts_.contains(job.key())) {
      job.notes.push_back("Running tasks are not sampled when there are more than " +
                          std::to_string(most_sampled_tasks) + ": name one, as in 'jobperf " +
                          running.front()->id + "'.");
    } else {
      start_samplers(job);
    }
  }
  await_first_rates();
  add_step_details();
  announce_jobs();
}

void Monitor::announce_jobs() {
  for (Listener* listener : options_.listeners) {
    for (const auto& job : jobs_.jobs) {
      for (const auto& attempt : job.earlier_attempts) {
        if (parts_.contains(attempt.key())) listener->job_seen(attempt);
      }
      listener->job_seen(job);
    }
  }
}

LiveTimeline Monitor::new_timeline(const Job& job) const {
  const std::vector<Step> steps = ended_steps(job);
  for (Listener* listener : options_.listeners) listener->measuring_begins(job.key(), steps);
  Timeline timeline = options_.past ? options_.past(job) : Timeline();
  if (!timeline.first_time()) timeline.set_earlier_steps(steps);
  return {job.key(), std::move(timeline), options_.listeners, options_.keeps_processes};
}

void Monitor::start_samplers(const Job& job) {
  Part& part = parts_[job.key()];
  if (!part.collector)
    part.collector = std::make_unique<Collector>(new_timeline(job), options_.interval_seconds, news_);
  if (os::now() < part.next_launch_time) return;

  // A node that never answered may take the whole launch down, so those that did get one of their own.
  const Timeline timeline = part.collector->timeline();
  // Samplers that have all just been killed tell of the job's end sooner than the scheduler does.
  constexpr double end_delay_seconds = 5;
  if (part.dies_with_job && !part.collector->is_sampling() &&
      os::now() < timeline.last_time() + options_.interval_seconds + end_delay_seconds)
    return;
  std::map<bool, std::vector<std::string>> nodes_by_health;
  for (const auto& node : job.nodes) {
    if (part.collector->covers(node.name)) continue;
    const auto known = timeline.nodes().find(node.name);
    const bool healthy = known != timeline.nodes().end() &&
                         (known->second.status == NodeStatus::ok || known->second.status == NodeStatus::lost);
    nodes_by_health[healthy].push_back(node.name);
  }
  if (nodes_by_health.empty()) return;
  for (const auto& [healthy, nodes] : nodes_by_health) {
    const auto plan =
        scheduler_->plan_samplers(job, nodes,
                                  {options_.interval_seconds, !options_.listeners.empty(),
                                   options_.wants_all_details ? every_node : part.detailed_node});
    part.dies_with_job = plan.dies_with_job;
    part.collector->launch(plan, nodes);
  }
  // Every launch uses up one of the job's steps, so the second is at once and later ones ever rarer.
  constexpr double longest_pause_seconds = 3600;
  part.next_launch_time = os::now() + std::min(60 * (std::exp2(part.launches++) - 1), longest_pause_seconds);
}

void Monitor::await_first_rates() {
  const auto ready = [](const auto& part) { return part.second.collector->is_ready(); };
  while (!std::ranges::all_of(parts_, ready)) {
    if (os::wait_readable({options_.cancel_fd, news_.fd()}, 1).front()) return;
    news_.clear();
  }
}

void Monitor::add_step_details() {
  for (auto& job : jobs_.jobs) {
    const auto part = parts_.find(job.key());
    if (part == parts_.end()) continue;
    const Timeline timeline = part->second.collector->timeline();
    const auto is_hung = [](const auto& node) { return node.second.status == NodeStatus::silent; };
    const auto is_sure = [](const auto& node) { return knows_its_peak(node.second); };
    if (std::ranges::any_of(timeline.nodes(), is_hung)) continue;  // the question would hang too
    if (options_.wants_running_steps || !std::ranges::all_of(timeline.nodes(), is_sure))
      scheduler_->add_step_details(job);
  }
}

void Monitor::finish() {
  for (auto& [key, part] : parts_) part.collector->request_stop();
  for (auto& [key, part] : parts_) part.collector->wait_until_stopped();
}

void Monitor::await_ending(double longest_seconds) {
  const auto is_settling = [](const Job& job) { return job.accounting_lags || job.state == "COMPLETING"; };
  const double deadline = os::now() + longest_seconds;
  double pause = 0.25;
  while (std::ranges::any_of(jobs_.jobs, is_settling) && os::now() + pause <= deadline) {
    if (os::wait_readable({options_.cancel_fd}, pause).front() || !try_update()) return;
    pause *= 2;
  }
}

bool Monitor::try_update() {
  try {
    ask();
    add_step_details();
    announce_jobs();
    return true;
  } catch (const Error& error) {
    os::debug(error.what());
    return false;
  }
}

Timelines Monitor::timelines() const {
  Timelines timelines = requeued_;
  for (const auto& [key, part] : parts_) timelines.insert_or_assign(key, part.collector->timeline());
  return timelines;
}

void Monitor::look_at(const std::string& job_id, const std::string& node) {
  for (const auto& job : jobs_.jobs) {
    const auto part = parts_.find(job.key());
    if (part != parts_.end())
      part->second.collector->look_at(part->second.detailed_node = job.id == job_id ? node : "");
  }
}

JobDetails Monitor::details() const {
  JobDetails details;
  for (const auto& [key, part] : parts_) details.emplace(key, part.collector->details());
  return details;
}

bool Monitor::has_ended() const {
  return std::ranges::all_of(jobs_.jobs, &Job::has_ended);
}

bool Monitor::is_running() const {
  return std::ranges::any_of(jobs_.jobs, &Job::is_running);
}

bool Monitor::is_sampling() const {
  return std::ranges::all_of(jobs_.jobs, [&](const Job& job) {
    if (job.has_ended()) return true;
    const auto part = parts_.find(job.key());
    return job.is_running() && part != parts_.end() && part->second.collector->is_sampling();
  });
}

bool Monitor::take_ending() {
  news_.clear();
  bool ending = false;
  for (auto& [key, part] : parts_) ending = part.collector->take_ending() || ending;
  if (jobs_.kind != JobKind::array) return ending;
  // Tasks end all the time; only the last is news.
  const auto goes_on = [&](const Job& job) {
    const auto part = parts_.find(job.key());
    return !job.has_ended() && (part == parts_.end() || part->second.collector->is_sampling());
  };
  return ending && std::ranges::none_of(jobs_.jobs, goes_on);
}

}  // namespace jobperf
