#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/archive.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/page_host.hpp"
#include "os/clock.hpp"
#include "os/signals.hpp"
#include "view/export.hpp"
#include "web/page.hpp"

namespace jobperf::cli {
namespace {

// A recorded job, with what the scheduler adds.
class LoadedJob {
 public:
  explicit LoadedJob(const Arguments& arguments)
      : options_(arguments.scheduler),
        scheduler_(detect_scheduler(options_)),
        archive_(Archive::load(arguments, scheduler_.get())) {
    ask();
  }

  void refresh() {
    constexpr double question_pause_seconds = 60;
    archive_.reload();
    const auto is_recorded_as_ended = [](const Recording& recording) { return recording.job.has_ended(); };
    if (os::now() >= asked_time_ + question_pause_seconds ||
        std::ranges::all_of(archive_.recordings().all(), is_recorded_as_ended))
      ask();
  }

  JobSet jobs() const { return answer_ ? *answer_ : archive_.jobs(); }
  const Recordings& all_recordings() const { return archive_.recordings(); }

  bool goes_on() const {
    const auto may_grow = [](const Recording& recording) { return recording.may_be_growing(os::now()); };
    return answer_ ? !std::ranges::all_of(answer_->jobs, &Job::has_ended)
                   : std::ranges::any_of(all_recordings().all(), may_grow);
  }

  Report report(size_t overview_points) const {
    return archive_.report(jobs(), {}, overview_points, scheduler_.get());
  }

  // Of all its parts and attempts.
  std::vector<const Recording*> recordings() const {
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

 private:
  void ask() {
    answer_ = archive_.ask(scheduler_.get(), options_);
    asked_time_ = os::now();
    if (answer_) archive_.complete(*answer_, scheduler_.get());
  }

  SchedulerOptions options_;
  std::unique_ptr<Scheduler> scheduler_;
  Archive archive_;
  std::optional<JobSet> answer_;
  double asked_time_ = 0;
};

}  // namespace

int load_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  LoadedJob job(arguments);
  if (!arguments.watch && !arguments.http) {
    output.show(job.report(output.overview_points()));
    return 0;
  }

  const os::SignalReader signals({SIGINT, SIGTERM});
  PageHost page(arguments, std::nullopt);
  const auto ends_within = [&](double seconds) -> bool {
    return os::wait_readable({signals.fd()}, seconds).front();
  };
  for (; job.goes_on() && !ends_within(0); job.refresh()) {
    const Report report = job.report(arguments.watch ? output.overview_points() : 0);
    page.publish(report, job.all_recordings());
    if (arguments.watch) output.show_progress(report);
    ends_within(arguments.rate_seconds);
  }
  page.publish(job.report(0), job.all_recordings(), true);
  output.show(job.report(output.overview_points()));
  page.serve_until(signals);
  return 0;
}

int export_command(const Arguments& arguments) {
  Output output(arguments, STDOUT_FILENO);
  const LoadedJob job(arguments);
  const auto write = [&](const std::string& text) { output.write(text); };
  if (arguments.format == "json") {
    view::export_json(job.report(0), job.recordings(), write);
  } else if (arguments.format == "html") {
    write(web::exported_page(view_of(job.report(0), job.all_recordings())));
  } else {
    view::export_csv(job.recordings(), write);
  }
  return 0;
}

}  // namespace jobperf::cli
