#include "collect/monitor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "model/error.hpp"
#include "model/units.hpp"
#include "os/log.hpp"

namespace jobperf {
namespace {

// Each task of an array needs its own launch of samplers, and each launch is work for the controller.
constexpr long most_sampled_tasks = 8;

std::vector<Step> ended_steps(const Job& job) {
  std::vector<Step> steps = job.steps;
  std::erase_if(steps, [](const Step& step) { return !step.end_time; });
  return steps;
}

// Whether the node's bounds on its memory peak are tight. If not, the scheduler's polls may have seen more.
bool knows_its_peak(const NodeTimeline& node) {
  const auto latest = [&](Metric metric) { return node.series[metric].latest(); };
  return node.sources && node.sources->memory == MeasuredBy::cgroup && latest(Metric::memory_peak_upper) &&
         !are_far_apart(latest(Metric::memory_peak).value_or(0), *latest(Metric::memory_peak_upper));
}

bool has_node(const Timeline& timeline, NodeStatus status) {
  return std::ranges::any_of(timeline.nodes(),
                             [&](const auto& node) { return node.second.status == status; });
}

bool has_too_many_tasks(const JobSet& set) {
  return set.kind == JobKind::array && std::ranges::count_if(set.jobs, &Job::is_running) > most_sampled_tasks;
}

}  // namespace

Monitor::Monitor(Scheduler& scheduler, std::string id, MonitorOptions options)
    : scheduler_(&scheduler), id_(std::move(id)), options_(std::move(options)) {}

Monitor::~Monitor() {
  request_stop();
}

void Monitor::ask() {
  for (const auto& [key, part] : parts_) {
    // On average, a job ends halfway between its last sample and the one that never comes.
    if (const double time = part.collector->timeline().last_time(); time > 0)
      scheduler_->seen_running(key, time + (options_.interval_seconds / 2));
  }
  jobs_ = scheduler_->find(id_);
  for (const auto& job : jobs_.jobs) {
    const auto part = parts_.find(job.key());
    if (part == parts_.end() || !(job.has_ended() || job.state == "COMPLETING")) continue;
    Collector& collector = *part->second.collector;
    if (job.has_ended()) {
      collector.request_stop();
      collector.wait_until_stopped();
    }
    if (part->second.dies_with_job)
      collector.excuse_deaths(job.start_time.value_or(0) + job.elapsed_seconds.value_or(0));
  }
}

void Monitor::refresh() {
  ask();
  announce_jobs();
  std::set<std::string> current;
  for (const auto& job : jobs_.jobs) current.insert(job.key());
  for (const auto& [key, part] : parts_) {
    if (!current.contains(key)) requeued_.emplace(key, part.collector->timeline());
  }
  std::erase_if(parts_, [&](const auto& part) { return !current.contains(part.first); });

  const bool starts_no_more = has_too_many_tasks(jobs_);
  const size_t earlier_parts = parts_.size();
  for (const auto& job : jobs_.jobs) {
    if (job.is_running() && (parts_.contains(job.key()) || (!starts_no_more && needs_samplers(job))))
      start_samplers(job);
  }
  await_first_rates();
  if (parts_.size() > earlier_parts) replace_aborted_launches();
  add_step_details();
  announce_jobs();
}

bool Monitor::needs_samplers(const Job& job) const {
  return !options_.needs_no_samplers || !options_.needs_no_samplers(job);
}

std::vector<std::string> Monitor::notes() const {
  std::set<std::string> notes;
  for (const auto& [key, part] : parts_) {
    if (!part.caveat.empty()) notes.insert(part.caveat);
  }
  const auto unsampled = std::ranges::find_if(jobs_.jobs, [&](const Job& job) {
    return job.is_running() && !parts_.contains(job.key()) && needs_samplers(job);
  });
  if (has_too_many_tasks(jobs_) && unsampled != jobs_.jobs.end()) {
    notes.insert(fmt::format(
        "Running tasks are not sampled when there are more than {}: name one, as in 'jobperf {}'.",
        most_sampled_tasks, unsampled->id));
  }
  return {notes.begin(), notes.end()};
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
  if (clock().now() < part.next_launch_time) return;

  const Timeline timeline = part.collector->timeline();
  // If all samplers have just been killed, the job has probably ended, and the scheduler will soon say so.
  constexpr double end_delay_seconds = 5;
  if (part.dies_with_job && !part.collector->is_sampling() &&
      clock().now() < timeline.last_time() + options_.interval_seconds + end_delay_seconds)
    return;
  // A node that never answered can make a whole launch fail, so the others get a separate launch.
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
    const auto plan = scheduler_->plan_samplers(
        job, nodes,
        {options_.interval_seconds, !options_.listeners.empty(),
         options_.wants_all_details ? every_node : part.detailed_node,
         options_.last_sample_place ? options_.last_sample_place(job) : LastSamplePlace()});
    part.dies_with_job = plan.dies_with_job;
    if (!plan.caveat.empty()) part.caveat = plan.caveat;
    part.collector->launch(plan, nodes);
  }
  // Every launch uses up one of the job's steps, so only the first retry is at once. The pauses before
  // later ones are 1, 3, 7, 15 and 31 minutes, and then an hour.
  constexpr double longest_pause_seconds = 3600;
  part.next_launch_time =
      clock().now() + std::min(60 * (std::exp2(part.launches++) - 1), longest_pause_seconds);
}

// For one node that it cannot reach, srun kills the samplers on all the others. A report has no later chance.
void Monitor::replace_aborted_launches() {
  for (const auto& job : jobs_.jobs) {
    const auto part = parts_.find(job.key());
    if (!job.is_running() || part == parts_.end() || part->second.launches != 1) continue;
    const Timeline timeline = part->second.collector->timeline();
    if (has_node(timeline, NodeStatus::lost) && has_node(timeline, NodeStatus::silent)) start_samplers(job);
  }
  await_first_rates();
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
    const auto is_sure = [](const auto& node) { return knows_its_peak(node.second); };
    // The scheduler would ask the hung node, and hang too.
    if (has_node(timeline, NodeStatus::silent)) continue;
    // Whether accounting can fill in for steps that a node has forgotten depends on how often it polls.
    const bool may_have_forgotten =
        !timeline.earlier_steps().empty() &&
        (job.nodes.size() > 1 || std::ranges::none_of(job.steps, &Step::spans_job));
    if (options_.wants_running_steps || may_have_forgotten || !std::ranges::all_of(timeline.nodes(), is_sure))
      scheduler_->add_step_details(job);
  }
}

void Monitor::request_stop() {
  for (auto& [key, part] : parts_) part.collector->request_stop();
}

void Monitor::finish() {
  request_stop();
  for (auto& [key, part] : parts_) part.collector->wait_until_stopped();
}

void Monitor::await_ending(double longest_seconds) {
  const auto is_settling = [](const Job& job) { return job.accounting_lags || job.state == "COMPLETING"; };
  const double deadline = clock().now() + longest_seconds;
  double pause = 0.25;
  while (std::ranges::any_of(jobs_.jobs, is_settling) && clock().now() + pause <= deadline) {
    if (clock().wait({options_.cancel_fd}, pause).front() || !try_update()) return;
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

void Monitor::begin_look(const LookRequest& request) {
  for (auto& [key, part] : parts_) part.collector->begin_look(request);
}

bool Monitor::is_looking() const {
  return std::ranges::any_of(parts_, [](const auto& part) { return part.second.collector->is_looking(); });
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
  // An array's tasks end all the time, so only the end of the last is worth a question to the scheduler.
  const auto goes_on = [&](const Job& job) {
    const auto part = parts_.find(job.key());
    return !job.has_ended() && (part == parts_.end() || part->second.collector->is_sampling());
  };
  return ending && std::ranges::none_of(jobs_.jobs, goes_on);
}

}  // namespace jobperf
