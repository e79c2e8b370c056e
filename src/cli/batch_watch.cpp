#include "cli/batch_watch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <set>

#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "cli/page_host.hpp"
#include "cli/watch.hpp"
#include "model/error.hpp"
#include "model/units.hpp"
#include "probe/own_cgroup.hpp"

namespace jobperf::cli {
namespace {

// Keeps what is written to stderr until the script has ended, so that none of it lands amid the script's
// output.
class HeldWarnings {
 public:
  void hold() {
    held_ = os::Fd(memfd_create("warnings", MFD_CLOEXEC));
    stderr_ = os::Fd(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (held_ && stderr_) dup2(held_.get(), STDERR_FILENO);
  }

  void release() {
    if (!held_ || !stderr_) return;
    dup2(stderr_.get(), STDERR_FILENO);
    lseek(held_.get(), 0, SEEK_SET);
    for (std::string text; os::read_some(held_.get(), text); text.clear()) os::write_all(STDERR_FILENO, text);
    held_.close();
  }

 private:
  os::Fd held_;
  os::Fd stderr_;
};

// Lets the script start as soon as every node has been sampled once.
class ReadyNotice final : public Listener {
 public:
  explicit ReadyNotice(int parent_fd) : parent_fd_(parent_fd) {}

  void job_seen(const Job& job) override {
    const std::scoped_lock lock(mutex_);
    if (is_given_) return;
    for (const auto& node : job.nodes) awaited_.insert(node.name);
  }
  void measuring_begins(const std::string& /*job_key*/, const std::vector<Step>& /*earlier_steps*/) override {
  }
  void node_event(const std::string& /*job_key*/, const std::string& node, const NodeEvent& event) override {
    const std::scoped_lock lock(mutex_);
    if (!std::holds_alternative<Sample>(event) || awaited_.erase(node) == 0 || !awaited_.empty()) return;
    is_given_ = os::write_all(parent_fd_, batch_is_ready);
  }

 private:
  std::mutex mutex_;
  int parent_fd_;
  std::set<std::string> awaited_;
  bool is_given_ = false;
};

class BatchWatch {
 public:
  BatchWatch(const BatchRecorder::Task& task, int parent_fd, int hurry_fd, HeldWarnings& warnings)
      : task_(task),
        arguments_(task.arguments),
        parent_fd_(parent_fd),
        hurry_fd_(hurry_fd),
        warnings_(&warnings),
        scheduler_(require_scheduler(scheduler_options())),
        enclosing_(scheduler_->enclosing_job("").value()),
        ready_(parent_fd) {}

  void run() {
    if (!has_room() && !await_script()) return;
    start();
    // Where a script's other processes are killed as it ends, there is then time for one write and no more.
    const bool may_be_cut_off = !task_.is_whole_job && enclosing_.signals_script_alone;
    ScriptGuard guard(may_be_cut_off ? os::exit_notice(enclosing_.script_pid) : os::Fd());
    if (!find_job(guard)) return;
    while (!ending_.wait_status && !is_doomed_) {
      follow_job(guard, may_be_cut_off);
      if (guard.says_stop()) return show(parting_report_.value());
      if (!hear_parent_or_scheduler()) return;
    }
    // The script has until SIGKILL to end, and the report must be out before that.
    constexpr double margin_seconds = 3;
    if (!ending_.wait_status &&
        !await_script(ending_.time + scheduler_->kill_wait_seconds() - margin_seconds))
      return;
    conclude();
  }

 private:
  SchedulerOptions scheduler_options() const {
    SchedulerOptions options = arguments_->scheduler;
    options.cancel_fd = hurry_fd_;
    options.own_job_just_began = task_.is_whole_job && !task_.resumes;
    return options;
  }

  // Without room, the job is looked at once, when the script has given its memory back.
  bool has_room() {
    constexpr double least_room_bytes = 32 * mib;
    if (probe::memory_room_bytes(enclosing_.scope).value_or(least_room_bytes) >= least_room_bytes)
      return true;
    notes_.push_back(
        fmt::format("The job had less than {} to spare, so jobperf stayed out of its way until it ended.",
                    format_bytes(least_room_bytes)));
    os::write_all(parent_fd_, batch_is_ready);
    return false;
  }

  void start() {
    if (task_.resumes) {
      notes_.emplace_back(
          "jobperf's recorder was killed, as it is first when memory runs out, and was started again.");
    }
    session_.emplace(session_options(*arguments_), scheduler_.get());
    recorder_ = recorder_if_asked(*arguments_);
    recorder_->follows(enclosing_.id);
    // Folding takes the database's lock, and the job's time and memory.
    recorder_->leave_folding_to_a_reader();
    page_.emplace(*arguments_, enclosing_, task_.page);
    const auto last_sample_place = [this](const Job& job) {
      return task_.is_whole_job ? LastSamplePlace() : recorder_->last_sample_place(job);
    };
    monitor_ = &session_->watch(enclosing_.id,
                                {.interval_seconds = arguments_->rate_seconds,
                                 .keeps_processes = arguments_->http,
                                 .cancel_fd = hurry_fd_,
                                 .listeners = listeners_of({recorder_.get(), page_->listener(), &ready_}),
                                 .last_sample_place = last_sample_place});
  }

  bool find_job(ScriptGuard& guard) {
    while (!await_own_job(*monitor_, parent_fd_, guard, complain)) {
      if (guard.says_stop() || !hear_parent()) return false;
      if (ending_.wait_status)
        throw Error("The scheduler did not answer while the job ran; 'jobperf " + enclosing_.id +
                    "' has its accounting.");
    }
    running_ = monitor_->jobs();
    const PageAddress page = page_->address();
    os::write_all(parent_fd_, fmt::format("{} {} {}", batch_is_ready, page.port, page.secret));
    return true;
  }

  void follow_job(ScriptGuard& guard, bool may_be_cut_off) {
    PageLooks looks(page_->routes(), *monitor_);
    const auto attend_to_looks = [&] { looks.attend([&] { page_->publish(session_->report()); }); };
    const auto tick = [&] {
      attend_to_looks();
      if (monitor_->is_running()) running_ = monitor_->jobs();
      order_the_last_look();
      if (may_be_cut_off) prepare_parting_report();
      if (!arguments_->watch && !arguments_->http) return;
      const auto report = page_->publish(session_->report());
      if (arguments_->watch) output_.show_progress(*report);
    };
    try {
      tick();
      follow(*monitor_, arguments_->rate_seconds, parent_fd_, guard,
             {.tick = tick, .warn = complain, .news = attend_to_looks, .asks_seldom = true});
    } catch (const Error& error) {
      complain(error.what());
      os::wait_readable({parent_fd_, guard.fd()}, 3600);
    }
  }

  // So that the log can say what the job was doing when its time ran out. The scheduler ends no job early.
  void order_the_last_look() {
    constexpr double lead_seconds = 15;
    const Job& job = running_.jobs.front();
    if (!job.has_time_limit() || !job.elapsed_seconds) return;
    const double limit_seconds = job.requested.walltime_seconds.value_or(0);
    const double delay_seconds =
        limit_seconds - lead_seconds - *job.elapsed_seconds - (os::now() - job.observed_time);
    if (delay_seconds > 2 * arguments_->rate_seconds || limit_seconds <= lead_seconds ||
        std::exchange(looked_limit_seconds_, limit_seconds) == limit_seconds)
      return;
    monitor_->begin_look({.delay_seconds = std::max(0.0, delay_seconds)});
  }

  // Only a signal ends a script while it waits for its command.
  void prepare_parting_report() {
    const ScriptEnding ending{.time = os::now(), .got_sigterm = true};
    JobSet ended = with_script_ending(running_, nullptr, ending);
    for (auto& job : ended.jobs) {
      const double left_seconds =
          job.requested.walltime_seconds.value_or(0) - job.elapsed_seconds.value_or(0);
      if (job.has_time_limit() && left_seconds < arguments_->rate_seconds) job.state = "TIMEOUT";
    }
    parting_report_ = session_->report_as(std::move(ended));
    parting_report_->notes.push_back(
        fmt::format("This is as of {}: the script was ended from outside, which left no time for more. With "
                    "'exec jobperf batch', or 'jobperf submit', the report is complete.",
                    format_local_time(ending.time)));
  }

  // False if the parent has gone.
  bool hear_parent() {
    while (os::wait_readable({parent_fd_}, 0).front()) {
      if (recv(parent_fd_, &ending_, sizeof ending_, 0) != sizeof ending_) return false;
    }
    return true;
  }

  // Until the script has ended, or the time has come.
  bool await_script(double deadline = std::numeric_limits<double>::infinity()) {
    while (!ending_.wait_status && os::now() < deadline) {
      os::wait_readable({parent_fd_}, std::min(deadline - os::now(), 3600.0));
      if (!hear_parent()) return false;
    }
    return true;
  }

  // Most scripts die of SIGTERM at once, and need no question now.
  bool hear_parent_or_scheduler() {
    constexpr double dying_seconds = 0.2;
    if (!await_script(os::now() + dying_seconds)) return false;
    if (ending_.wait_status) return true;
    if (monitor_->has_ended()) {
      if (!ending_.got_sigterm) ending_ = {.time = os::now(), .got_sigterm = true};
      is_doomed_ = true;
    } else if (ending_.got_sigterm) {
      is_doomed_ = monitor_->try_update() && is_being_ended(&monitor_->jobs());
    }
    return true;
  }

  void conclude() {
    monitor_->request_stop();
    const bool has_answered = monitor_->try_update();
    monitor_->finish();
    if (!ending_.wait_status) ending_.time = os::now();
    ending_.had_memory_kill = probe::own_step_had_memory_kill(enclosing_.scope);
    JobSet ended = with_script_ending(running_, has_answered ? &monitor_->jobs() : nullptr, ending_);
    if (task_.is_whole_job) {
      for (Job job : ended.jobs) {
        job.accounting_lags = true;  // so that a reader still asks the scheduler for its own word
        recorder_->job_seen(job);
      }
    } else if (!ending_.got_sigterm) {
      notes_.emplace_back("The state is that of the command; the job itself goes on.");
    }
    recorder_->flush();
    if (task_.resumes) session_->read_recordings(enclosing_.id);
    Report report = session_->report_as(std::move(ended));
    report.notes.insert(report.notes.end(), notes_.begin(), notes_.end());
    if (page_->is_serving()) page_->publish(report, true);
    show(report);
    page_->linger();
  }

  void show(const Report& report) {
    warnings_->release();
    // The script's last line may lack its line break.
    if (arguments_->output_path.empty() && !arguments_->json && !arguments_->watch) output_.write("\n");
    output_.show(report);
    os::write_all(parent_fd_, batch_has_reported);
  }

  BatchRecorder::Task task_;
  const Arguments* arguments_;
  int parent_fd_;
  int hurry_fd_;
  HeldWarnings* warnings_;
  std::unique_ptr<Scheduler> scheduler_;
  EnclosingJob enclosing_;
  Output output_{*arguments_, STDERR_FILENO};
  ReadyNotice ready_;
  std::unique_ptr<store::Recorder> recorder_;
  std::optional<PageHost> page_;
  std::optional<JobSession> session_;  // after all that hears its samplers, so that it ends first
  Monitor* monitor_ = nullptr;
  JobSet running_;  // as it was last seen running
  ScriptEnding ending_;
  bool is_doomed_ = false;  // the scheduler is ending the job
  double looked_limit_seconds_ = 0;
  std::optional<Report> parting_report_;
  std::vector<std::string> notes_;
};

}  // namespace

void watch_batch(const BatchRecorder::Task& task, int parent_fd, int hurry_fd) {
  const Arguments& arguments = *task.arguments;
  HeldWarnings warnings;
  if (!arguments.watch && !arguments.http && !arguments.debug) warnings.hold();
  try {
    BatchWatch(task, parent_fd, hurry_fd, warnings).run();
  } catch (const std::exception& error) {
    complain(std::string("There is no report: ") + error.what());
    os::write_all(parent_fd, batch_has_reported);
  }
  warnings.release();
}

}  // namespace jobperf::cli
