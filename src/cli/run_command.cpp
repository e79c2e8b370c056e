#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <utility>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/output.hpp"
#include "cli/page_host.hpp"
#include "collect/live_timeline.hpp"
#include "collect/look.hpp"
#include "model/units.hpp"
#include "os/clock.hpp"
#include "os/exit_status.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"
#include "os/system.hpp"
#include "probe/node_probe.hpp"
#include "probe/own_cgroup.hpp"
#include "probe/procfs.hpp"
#include "scheduler/local/local_job.hpp"

namespace jobperf::cli {
namespace {

std::vector<int> handled_signals() {
  std::vector<int> signals = os::outside_signals();
  signals.push_back(SIGCHLD);
  return signals;
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) / 1e6);
}

std::unique_ptr<Look> look_for(const Arguments& arguments) {
  constexpr double start_up_seconds = 0.5;
  if (arguments.command != "why") return nullptr;
  LookRequest request = arguments.look;
  request.delay_seconds = start_up_seconds;
  const auto scheduler = detect_scheduler(arguments.scheduler);
  const auto job = scheduler ? scheduler->enclosing_job("") : std::nullopt;
  return std::make_unique<Look>(request, job ? probe::memory_room_bytes(job->scope) : std::nullopt);
}

// One command and all its descendants, from its start to its end.
class MeasuredCommand {
 public:
  explicit MeasuredCommand(const Arguments& arguments)
      : look_(look_for(arguments)),
        signals_(handled_signals()),
        recorder_(recorder_if_asked(arguments)),
        page_(arguments, std::nullopt),
        listeners_(listeners_of({recorder_.get(), page_.listener()})),
        probe_({.root_pid = getpid(), .gpus = {.use = GpuUse::shared}}),
        arguments_(&arguments) {
    const auto& program = arguments.program;
    probe_.count_programs();
    if (!listeners_.empty() || arguments.text.processes) probe_.list_processes_too();
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // orphans stay our descendants, and their CPU time ends up with us
    const double start_time = os::now();
    pid_ =
        os::spawn({program, os::environment()}, [this] { (void)std::signal(SIGCHLD, inherited_sigchld_); });
    job_ = local::started_job(program, pid_, start_time);
    timeline_.emplace(job_.key(), Timeline(), listeners_);
  }

  void announce() const {
    for (Listener* listener : listeners_) listener->job_seen(job_);
  }

  // For when the measuring has failed.
  int wait_unmeasured() {
    for (reap(); !status_; serve_signals()) os::wait_readable({signals_.fd()}, 3600);
    return *status_;
  }

  // The command's wait status, if it ends before the time. The wait also ends with a look.
  std::optional<int> wait_until(double time) {
    while (!status_ && os::now() < time) {
      // A command is often short, and has no kernel's mark to fall back on, so it gets twice the glances.
      const double glance_time = is_looking_ ? std::min(look_->next_time(), os::now() + probe::glance_seconds)
                                             : os::now() + (probe::glance_seconds / 2);
      os::wait_readable({signals_.fd()}, std::min(time, glance_time) - os::now());
      if (os::now() < time) probe_.glance();
      serve_signals();
      if (is_looking_ && (status_ || (os::now() >= look_->next_time() && look_->advance(probe_)))) {
        is_looking_ = false;
        if (const SharedActivity activity = look_->finish(probe_)) timeline_->apply(node(), activity);
        break;
      }
    }
    return status_;
  }
  bool is_looking() const { return is_looking_; }

  void sample() {
    Sample sample = probe_.sample(status_ ? probe::Effort::last : probe::Effort::routine);
    if (!(*timeline_)->first_time()) timeline_->apply(node(), probe_.describe(sample));
    if (auto& cpu = sample.values[Metric::cpu])
      cpu = std::max(*cpu, reaped_cpu_seconds_);  // finer than /proc's ticks
    timeline_->apply(node(), std::move(sample));
    if (auto programs = probe_.program_news(status_ || look_)) timeline_->apply(node(), std::move(*programs));
    for (const auto& name : probe_.process_names()) local::note_launcher(job_, name);
    if (status_) announce();
    if (page_.is_serving()) page_.publish(report(), status_.has_value());
  }

  Report report() const {
    JobSession session(session_options(*arguments_), nullptr);
    session.take_command(job_, **timeline_, arguments_->rate_seconds);
    return session.report();
  }
  const PageHost& page() const { return page_; }

 private:
  const std::string& node() const { return job_.nodes.front().name; }

  void serve_signals() {
    while (const auto signal = signals_.take()) signal->number == SIGCHLD ? reap() : pass_on(*signal);
  }

  // To reap what a replaced shell had started would be to count what it used.
  void reap() {
    if (inherited_children_.empty()) {
      reap(-1);
      return;
    }
    for (const int child : probe::Procfs().children(getpid())) {
      if (std::ranges::count(inherited_children_, child) == 0) reap(child);
    }
    reap(pid_);
  }

  void reap(int which) {
    int status = 0;
    rusage usage{};
    for (int pid = 0; (pid = wait4(which, &status, WNOHANG, &usage)) > 0;) {
      probe_.note_high_water(static_cast<double>(usage.ru_maxrss) * kib);
      reaped_cpu_seconds_ += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
      if (pid != pid_) continue;
      status_ = status;
      local::mark_ended(job_, status, os::now());
    }
  }

  void pass_on(const os::Signal& signal) const {
    // The terminal signals the whole process group itself, but a hang-up goes to the session's leader alone.
    const bool only_we_got_it =
        !signal.from_kernel || signal.number == SIGALRM || (signal.number == SIGHUP && getsid(0) == getpid());
    if (!status_ && only_we_got_it && signal.sender != pid_) kill(pid_, signal.number);
  }

  sighandler_t inherited_sigchld_ = std::signal(SIGCHLD, SIG_DFL);
  // It comes before the command, so its process is left out of the figures as an inherited child is.
  std::unique_ptr<Look> look_;
  bool is_looking_ = look_ != nullptr;
  std::vector<int> inherited_children_ = probe::Procfs().children(getpid());
  os::SignalReader signals_;
  std::unique_ptr<store::Recorder> recorder_;
  PageHost page_;
  Listeners listeners_;
  probe::NodeProbe probe_;
  const Arguments* arguments_;
  int pid_ = 0;
  Job job_;
  std::optional<LiveTimeline> timeline_;
  std::optional<int> status_;
  double reaped_cpu_seconds_ = 0;
};

// Whatever happens to the report, the command goes on and keeps its exit status.
template <class Write>
bool try_to(const Write& write) {
  try {
    write();
    return true;
  } catch (const ReaderGone&) {
    return false;
  } catch (const std::system_error& error) {
    complain(error.what());
    return false;
  }
}

void show(const Report& report, Output& output) {
  try_to([&] { output.show(report); });
}

int measure(MeasuredCommand& command, const Arguments& arguments, Output& output) {
  command.announce();
  // `why` answers when its look is over, and then only waits for the command.
  const bool looks = command.is_looking();
  bool writable = true;
  double next_report_time = os::now() + arguments.rate_seconds;
  // A short command gets samples too: the first come quickly.
  double pause = 0.01;
  std::optional<int> status;
  while (!(status = command.wait_until(std::min(os::now() + pause, next_report_time)))) {
    command.sample();
    if (looks && !command.is_looking() && std::exchange(writable, false)) show(command.report(), output);
    pause = std::min(pause * 1.5, arguments.rate_seconds);
    if (os::now() < next_report_time) continue;
    next_report_time = os::now() + arguments.rate_seconds;
    if (arguments.watch && writable) writable = try_to([&] { output.show_progress(command.report()); });
  }
  command.sample();
  if (writable) show(command.report(), output);
  command.page().linger();
  return *status;
}

}  // namespace

int run_unmeasured(const os::Command& command, const std::string& why) {
  complain("The command is not measured: " + why);
  try {
    os::become(command);
  } catch (const std::system_error& error) {
    complain(error.what());
    return os::status_of(error);
  }
}

int run_command(const Arguments& arguments) {
  Output output(arguments, STDERR_FILENO);
  output.open();  // a command must not run for hours before its report turns out to have no place
  std::optional<MeasuredCommand> command;
  try {
    command.emplace(arguments);
  } catch (const std::system_error& error) {
    // That may be for want of a thread, which the command itself does not need.
    const bool lacks_resources = error.code() == std::errc::resource_unavailable_try_again;
    if (lacks_resources) return run_unmeasured({arguments.program, os::environment()}, error.what());
    complain(error.what());
    return os::status_of(error);
  }
  int status = 0;
  try {
    status = measure(*command, arguments, output);
  } catch (const std::exception& error) {
    complain(std::string("The command is not measured any more: ") + error.what());
    status = command->wait_unmeasured();
  }
  command.reset();  // it closes the recording
  if (WIFSIGNALED(status)) os::die_of(WTERMSIG(status));
  return WEXITSTATUS(status);
}

}  // namespace jobperf::cli
