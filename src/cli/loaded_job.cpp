#include "cli/loaded_job.hpp"

#include <algorithm>

#include "os/clock.hpp"

namespace jobperf::cli {

LoadedJob::LoadedJob(const Arguments& arguments)
    : options_(arguments.scheduler),
      shows_processes_(arguments.text.processes),
      scheduler_(detect_scheduler(options_)),
      archive_(Archive::load(arguments, scheduler_.get())) {
  ask();
}

void LoadedJob::refresh() {
  constexpr double question_pause_seconds = 60;
  archive_.reload();
  const auto is_recorded_as_ended = [](const Recording& recording) { return recording.job.has_ended(); };
  if (os::now() >= asked_time_ + question_pause_seconds ||
      std::ranges::all_of(archive_.recordings().all(), is_recorded_as_ended))
    ask();
}

bool LoadedJob::goes_on() const {
  const auto may_grow = [](const Recording& recording) { return recording.may_be_growing(os::now()); };
  return answer_ ? !std::ranges::all_of(answer_->jobs, &Job::has_ended)
                 : std::ranges::any_of(all_recordings().all(), may_grow);
}

std::vector<const Recording*> LoadedJob::recordings() const {
  std::vector<const Recording*> found;
  const auto add = [&](const Job& job) {
    if (const Recording* recording = archive_.recordings().of(job)) found.push_back(recording);
  };
  for (const auto& job : jobs().jobs) {
    std::ranges::for_each(job.earlier_attempts, add);
    add(job);
  }
  return found;
}

void LoadedJob::ask() {
  answer_ = archive_.ask(scheduler_.get(), options_);
  asked_time_ = os::now();
  if (answer_) archive_.complete(*answer_, scheduler_.get());
}

Report LoadedJob::report(size_t overview_points) const {
  Report report = archive_.report(jobs(), {}, overview_points, scheduler_.get());
  if (shows_processes_) add_details({}, report);
  return report;
}

}  // namespace jobperf::cli
