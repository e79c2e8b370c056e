// `jobperf batch` is the script's parent. It has no threads and asks nobody anything, so that nothing can
// keep it from passing on the script's signals and its exit status. All else is left to a BatchRecorder.

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <limits>
#include <system_error>

#include "cli/batch_recorder.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/exit_status.hpp"
#include "os/file.hpp"
#include "os/signal_relay.hpp"
#include "os/system.hpp"
#include "probe/procfs.hpp"

namespace jobperf::cli {
namespace {

// The script waits no longer than this for the first samples.
constexpr double start_patience_seconds = 0.5;
// After its end, the scheduler has this long to answer, and the recorder this long to finish.
constexpr double answer_patience_seconds = 2;
constexpr double end_patience_seconds = 6;
constexpr double no_time = std::numeric_limits<double>::infinity();

os::Command script_of(const Arguments& arguments) {
  os::Command script{arguments.program, os::environment()};
  const std::string& path = arguments.environment_path;
  if (path.empty()) return script;
  const std::string entries = os::read_file(path).value_or("");
  if (const auto variables = split(entries, '\0'); !variables.empty())
    script.environment.assign(variables.begin(), variables.end());
  // The script is not to inherit the pipe through which they came, nor we the process that wrote them.
  if (path.starts_with("/dev/fd/")) {
    close(static_cast<int>(parse_integer(path.substr(path.rfind('/') + 1)).value_or(-1)));
    waitpid(-1, nullptr, WNOHANG);
  }
  return script;
}

class ScriptParent {
 public:
  // Throws std::system_error where no process can be started.
  ScriptParent(const Arguments& arguments, EnclosingJob job)
      : job_(std::move(job)),
        task_{&arguments, job_.script_pid == getpid() || !arguments.environment_path.empty()},
        inherited_sigchld_(std::signal(SIGCHLD, SIG_DFL)),
        relay_(!job_.is_tracked_by_group) {
    recorder_.emplace(task_);
    if (os::wait_readable({recorder_->fd()}, start_patience_seconds).front()) recorder_->hear();
  }

  void start(os::Command script) {
    script_pid_ = fork();
    if (script_pid_ < 0) os::throw_errno("cannot start a process");
    if (relay_.child_leads_a_group())
      setpgid(script_pid_, script_pid_);  // both do it, as either may run first
    if (script_pid_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // that signal cannot be passed on
    (void)std::signal(SIGCHLD, inherited_sigchld_);
    if (job_.script_pid == getppid() && !job_.script_pid_variable.empty()) {
      for (auto& entry : script.environment) {
        if (entry.starts_with(job_.script_pid_variable + "="))
          entry = fmt::format("{}={}", job_.script_pid_variable, getpid());
      }
    }
    try {
      os::become(script);
    } catch (const std::system_error& error) {
      const bool lacks_interpreter =
          os::status_of(error) == os::not_found_status && os::exists(script.arguments.front());
      complain(lacks_interpreter ? "This node lacks the interpreter that the script's first line names."
                                 : error.what());
      // Slurm gives a script that it cannot run the number of the error.
      const bool is_slurms_script = task_.is_whole_job && !job_.script_pid_variable.empty();
      _exit(is_slurms_script && lacks_interpreter ? error.code().value() : os::status_of(error));
    }
  }

  // Returns the script's wait status.
  int await_script() {
    int status = 0;
    while (waitpid(script_pid_, &status, WNOHANG) == 0) {
      std::erase_if(inherited_children_, [](int pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
      std::vector<int> fds = relay_.fds();
      fds.push_back(recorder_ ? recorder_->fd() : -1);
      const double wake_time = std::min(relay_.next_time(), restart_time_);
      if (os::wait_readable(fds, std::min(wake_time - os::now(), 3600.0)).back()) hear_recorder();
      relay_.pass_on(script_pid_);
      if (relay_.take_sigterm()) tell({.time = os::now(), .got_sigterm = true});
      if (os::now() >= restart_time_) restart_recorder();
    }
    // A scheduler that signals every process may reach the script first.
    const double end_time = os::now();
    if (WIFSIGNALED(status) && !ending_.got_sigterm) relay_.gather();
    tell({.time = end_time,
          .wait_status = status,
          .got_sigterm = ending_.got_sigterm || relay_.take_sigterm()});
    return status;
  }

  // A recorder that was killed is replaced, now that the script has given its memory back.
  void await_report() {
    for (int attempt = 0; attempt < 2 && !has_reported_; ++attempt) {
      if (!recorder_) restart_recorder();
      const double start_time = os::now() + (task_.resumes ? answer_patience_seconds : 0);
      hear_recorder_until(start_time + answer_patience_seconds);
      // Without a first answer there would be no report at all.
      if (recorder_ && !recorder_->knows_the_job())
        hear_recorder_until(start_time + (2 * answer_patience_seconds));
      if (recorder_) recorder_->hurry();
      hear_recorder_until(start_time + end_patience_seconds);
      if (recorder_) break;
    }
    if (!has_reported_)
      complain(fmt::format("The report would hold up the job; 'jobperf {}' gives it afterwards.", job_.id));
  }

 private:
  void tell(const ScriptEnding& ending) {
    ending_ = ending;
    if (recorder_) recorder_->tell(ending_);
  }

  void hear_recorder() {
    recorder_->hear();
    has_reported_ = recorder_->has_reported();
    task_.page = recorder_->page();
    if (recorder_->is_alive()) return;
    recorder_.reset();
    if (!has_reported_) restart_time_ = os::now() + restart_pause_seconds_;
    restart_pause_seconds_ *= 2;
  }

  void hear_recorder_until(double time) {
    while (recorder_ && os::wait_readable({recorder_->fd()}, time - os::now()).front()) hear_recorder();
  }

  void restart_recorder() {
    restart_time_ = no_time;
    task_.resumes = true;
    try {
      recorder_.emplace(task_);
      if (ending_.time > 0) recorder_->tell(ending_);
    } catch (const std::system_error&) {
      restart_time_ = os::now() + restart_pause_seconds_;
    }
  }

  // The shell that we replaced leaves these, and they would stay zombies for as long as the job runs.
  std::vector<int> inherited_children_ = probe::Procfs().children(getpid());
  EnclosingJob job_;
  BatchRecorder::Task task_;
  sighandler_t inherited_sigchld_;
  os::SignalRelay relay_;
  std::optional<BatchRecorder> recorder_;
  int script_pid_ = 0;
  ScriptEnding ending_;
  bool has_reported_ = false;
  double restart_time_ = no_time;
  double restart_pause_seconds_ = 10;
};

std::optional<EnclosingJob> own_job(const SchedulerOptions& options) {
  const auto scheduler = detect_scheduler(options);
  return scheduler ? scheduler->enclosing_job("") : std::nullopt;
}

}  // namespace

int batch_command(const Arguments& arguments) {
  const os::Command script = script_of(arguments);
  std::optional<ScriptParent> parent;
  try {
    auto job = own_job(arguments.scheduler);
    if (!job && !arguments.environment_path.empty()) throw Error("the scheduler has not named the job.");
    if (job) {
      prctl(PR_SET_NAME, batch_parent_name);
      os::hide_last_arguments(arguments.program);  // a script may look for other copies of itself
      parent.emplace(arguments, std::move(*job));
      parent->start(script);
    }
  } catch (const std::runtime_error& error) {
    parent.reset();
    return run_unmeasured(script, error.what());
  }
  if (!parent) {
    complain("This is not inside a job, so the command is measured as by 'jobperf run'.");
    Arguments as_run = arguments;
    as_run.command = "run";
    as_run.record = !arguments.database_path.empty();
    return run_command(as_run);
  }
  const int status = parent->await_script();
  parent->await_report();
  parent.reset();
  if (WIFSIGNALED(status)) os::die_of(WTERMSIG(status));
  return WEXITSTATUS(status);
}

}  // namespace jobperf::cli
