#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/waiting.hpp"
#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/system.hpp"

namespace jobperf::cli {
namespace {

// Adds a look to a job's recording, whose own recorder has the samples.
class LookKeeper final : public Listener {
 public:
  explicit LookKeeper(store::Recorder* recorder) : recorder_(recorder) {}

  void job_seen(const Job& job) override { recorder_->job_seen(job); }
  void measuring_begins(const std::string& /*job_key*/, const std::vector<Step>& /*earlier_steps*/) override {
  }
  void node_event(const std::string& job_key, const std::string& node, const NodeEvent& event) override {
    if (std::holds_alternative<SharedActivity>(event)) recorder_->node_event(job_key, node, event);
  }

 private:
  store::Recorder* recorder_;
};

void look_at_every_node(Monitor& monitor, const LookRequest& request) {
  constexpr double pause_seconds = 0.1;
  if (os::terminal_size(STDERR_FILENO))
    os::write_all(STDERR_FILENO, fmt::format("Looking at every node for {:g} s...\n", request.seconds));
  monitor.begin_look(request);
  while (monitor.is_looking()) os::wait_readable({}, pause_seconds);
  if (!monitor.is_sampling()) monitor.try_update();
}

bool has_a_look_since(double time, const Report& report) {
  return (report.why && report.why->end_time >= time) ||
         std::ranges::any_of(report.parts, [&](const Report& part) { return has_a_look_since(time, part); });
}

std::string why_there_is_no_look(const Report& report) {
  const std::string& id = report.job.id;
  if (report.job.has_ended())
    return fmt::format(
        "Job {0} has ended, and 'why' looks at a running job; 'jobperf {0}' shows what it used.", id);
  if (const auto waiting = why_it_waits(report); waiting && !report.job.is_running())
    return fmt::format("Job {} is pending, and 'why' looks at a running job. {} {}", id, waiting->why,
                       waiting->what_to_do);
  if (!report.job.is_running())
    return fmt::format("Job {} is {}, and 'why' looks at a running job.", id, lower_case(report.job.state));
  const auto unsampled =
      std::ranges::find_if(report.nodes, [](const NodeReport& node) { return !node.reason.empty(); });
  const std::string reason = unsampled != report.nodes.end() ? ": " + unsampled->reason + "." : ".";
  return fmt::format("No node of job {} could be looked at{} {}", id, reason,
                     report.nodes.empty() ? join(report.notes, " ") : "'jobperf doctor' may say more.");
}

}  // namespace

int why_command(const Arguments& arguments) {
  constexpr double sample_seconds = 1;
  if (!arguments.program.empty()) return run_command(arguments);
  give_way_to_the_job();
  Output output(arguments, STDOUT_FILENO);
  const std::unique_ptr<Scheduler> scheduler =
      arguments.job.empty() ? require_scheduler(arguments.scheduler) : detect_scheduler(arguments.scheduler);
  const auto id = scheduler ? choose_job(arguments, *scheduler, output) : arguments.job;
  if (!id) return 0;
  // These outlive the session, whose samplers they hear.
  std::unique_ptr<store::Recorder> recorder;
  std::optional<LookKeeper> keeper;
  JobSession session(session_options(arguments), scheduler.get());
  const bool is_recorded = session.read_recordings(*id);
  if (arguments.record || (is_recorded && session.owns_recordings()))
    recorder = start_recorder(recording_options(arguments), sample_seconds);
  if (recorder) recorder->follows(*id);
  Listener* listener = recorder && !arguments.record ? &keeper.emplace(recorder.get())
                                                     : static_cast<Listener*>(recorder.get());
  Monitor* monitor = session.look(*id, {.interval_seconds = sample_seconds,
                                        .wants_own_samplers = true,
                                        .listeners = listeners_of({listener})});
  // A job that no longer runs may have a look in its recording.
  const double start_time = monitor != nullptr && monitor->is_running() ? os::now() : 0;
  if (start_time > 0) look_at_every_node(*monitor, arguments.look);
  const Report report = session.report();
  if (!has_a_look_since(start_time, report)) throw Error(why_there_is_no_look(report));
  output.show(report);
  return 0;
}

}  // namespace jobperf::cli
