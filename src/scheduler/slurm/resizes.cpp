#include "scheduler/slurm/resizes.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "scheduler/slurm/fields.hpp"

namespace jobperf::slurm {
namespace {

// Puts the earlier steps before the job's own. Accounting never hears again of a step that ran at the resize,
// so that gets the job's end, as sacct gives it to any step whose end is missing.
void prepend_steps(std::vector<Step> steps, Job& job) {
  std::set<std::string> known;
  for (const auto& step : job.steps) known.insert(step.id);
  std::erase_if(steps, [&](const Step& step) { return known.contains(step.id); });
  for (auto& step : steps) {
    if (step.state != "RESIZING" && step.state != "RUNNING") continue;
    step.state = job.state;
    step.end_time = job.end_time;
    for (Figure* figure : {&step.cpu_seconds, &step.memory_peak_bytes, &step.largest_task_bytes,
                           &step.read_bytes, &step.written_bytes}) {
      if (!*figure) *figure = Absent{std::string(lost_in_resize)};
    }
  }
  job.steps.insert(job.steps.begin(), steps.begin(), steps.end());
}

void prepend_size(Job earlier, Job& job) {
  earlier.earlier_sizes.push_back({*earlier.end_time, earlier.requested, std::move(earlier.nodes)});
  job.earlier_sizes.insert(job.earlier_sizes.begin(), earlier.earlier_sizes.begin(),
                           earlier.earlier_sizes.end());
  job.submit_time = earlier.submit_time;
  job.start_time = earlier.start_time;
  job.elapsed_seconds.add(earlier.elapsed_seconds);
  job.cpu_seconds.add(earlier.cpu_seconds);
  // ReqCPUS stays that of the first size.
  if (job.cores_asked.value_or(0) > job.requested.cores.value_or(0)) job.cores_asked = job.requested.cores;
  prepend_steps(std::move(earlier.steps), job);
  job.notes = {std::string(resized_note)};
}

// Slurm writes a job that is requeued after a resize over the record that the resize opened. The only trace
// is that its script starts a second time.
std::optional<double> restart_time(const Job& earlier, const Job& record) {
  const auto first = std::ranges::find(earlier.steps, "batch", &Step::id);
  const auto again = std::ranges::find(record.steps, "batch", &Step::id);
  if (first == earlier.steps.end() || again == record.steps.end()) return std::nullopt;
  return again->start_time > earlier.end_time ? again->start_time : std::nullopt;
}

void keep_steps(Job& job, const std::function<bool(const Step&)>& is_its_own) {
  std::erase_if(job.steps, std::not_fn(is_its_own));
  job.cpu_seconds = Absent{std::string(lost_in_resize)};
  for (const auto& step : job.steps) job.cpu_seconds.add(step.cpu_seconds);
}

// Makes two attempts of the two records. The first one's time after the resize is lost.
void separate_attempts(Job& earlier, Job& record, double restart) {
  earlier.state = "REQUEUED";
  earlier.notes.emplace_back("Slurm's accounting has this attempt only up to its resize.");
  prepend_steps(std::exchange(earlier.steps, {}), earlier);

  keep_steps(record, [&](const Step& step) { return step.start_time >= restart; });
  record.elapsed_seconds.add(*earlier.end_time - restart);
  record.submit_time = record.start_time = restart;
  // It restarts at its first size, but NNodes and NodeList stay those of the resize.
  record.requested = earlier.earlier_sizes.empty() ? earlier.requested : earlier.earlier_sizes.front().held;
  std::set<std::string> names;
  for (const auto& step : record.steps) names.insert(step.nodes->begin(), step.nodes->end());
  record.nodes.clear();
  for (const auto& name : names) record.nodes.push_back({name, Absent{not_told}, Absent{not_told}});
}

}  // namespace

void ResizeJoiner::add(Job&& record) {
  const std::string id = record.raw_id;
  bool was_overwritten = false;
  if (auto entry = waiting_.extract(id)) {
    Job& earlier = entry.mapped();
    // Minutes later, Slurm adds a record of the overwriting attempt's start, which never gets an end or
    // steps.
    if (!record.end_time && record.submit_time < earlier.start_time) {
      earlier.submit_time = record.submit_time;
      waiting_.insert(std::move(entry));
      return;
    }
    const bool continues =
        earlier.state == "RESIZING" && earlier.end_time && earlier.end_time == record.submit_time;
    const auto restart = continues ? restart_time(earlier, record) : std::nullopt;
    was_overwritten = restart && record.end_time.value_or(*restart) >= *restart;
    if (was_overwritten) separate_attempts(earlier, record, *restart);
    if (!continues || was_overwritten) {
      visit_(std::move(earlier));
    } else {
      // Until the new attempt ends, only its steps are written there.
      if (restart) keep_steps(record, [&](const Step& step) { return step.start_time < restart; });
      prepend_size(std::move(earlier), record);
    }
  }
  if (record.state == "RESIZING" || was_overwritten) {
    waiting_.emplace(id, std::move(record));
  } else {
    visit_(std::move(record));
  }
}

void ResizeJoiner::finish() {
  for (auto& [id, job] : std::exchange(waiting_, {})) visit_(std::move(job));
}

std::vector<Job> join_resizes(std::vector<Job> records) {
  std::vector<Job> jobs;
  ResizeJoiner joiner([&](Job&& job) { jobs.push_back(std::move(job)); });
  for (auto& record : records) joiner.add(std::move(record));
  joiner.finish();
  return jobs;
}

}  // namespace jobperf::slurm
