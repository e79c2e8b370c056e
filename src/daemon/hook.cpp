#include "daemon/hook.hpp"

#include <fcntl.h>
#include <syslog.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>

#include "config/config.hpp"
#include "daemon/dcgm_mapping.hpp"
#include "daemon/hook_events.hpp"
#include "daemon/log.hpp"
#include "daemon/state_folder.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/node_agent.hpp"

namespace jobperf::daemon {
namespace {

LocalJob job_of_this_hook() {
  const Variables variables(join(os::environment(), std::string_view("\0", 1)));
  for (const NodeAgent* agent : node_agents()) {
    if (auto job = agent->job_of_hook(variables)) return std::move(*job);
  }
  throw Error(
      "Neither SLURM_JOB_ID nor PBS_JOBID names a job; this command is meant to be run by the scheduler.");
}

// Returns what went wrong.
std::string attempt(const std::function<void()>& action) {
  try {
    action();
    return "";
  } catch (const std::exception& error) {
    return std::string(error.what()) + "\n";
  }
}

std::string tell_the_service(Hook hook) {
  if (geteuid() != 0) throw Error("Only root can tell of a job's start or end.");
  const config::Config config = config::load_site({"service.state_folder"});
  const config::Service& settings = config.service;
  const StateFolder state{settings.state_folder};
  DaemonReport event = unsampled_report(job_of_this_hook(), "", os::system_time());
  if (hook == Hook::epilog) event.ending = epilog_ending;

  const auto post = [&] {
    state.prepare();
    post_event(state.events(), event);
  };
  const auto map = [&] {
    constexpr double dcgm_patience_seconds = 5;
    const std::string list = hook == Hook::prolog ? event.job.gpu_list : "";
    map_job(settings.dcgm_mapping_folder, event.job.id,
            dcgm_names(list, os::read_file(state.gpu_names()).value_or("")), dcgm_patience_seconds);
  };
  // The GPUs are mapped before the event is posted, so that this cannot undo the service's corrections.
  std::string problems = settings.dcgm_mapping_folder.empty() ? "" : attempt(map);
  problems += attempt(post);
  return problems + join(config.mistakes, "\n");
}

// The child closes the scheduler's pipes, or the scheduler would wait for it.
[[noreturn]] void work_in_child(Hook hook, int answer_fd) {
  constexpr unsigned longest_life_seconds = 30;
  const os::Fd nowhere(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fd != answer_fd) dup2(nowhere.get(), fd);
  }
  alarm(longest_life_seconds);
  std::string problems;
  const std::string failure = attempt([&] { problems = tell_the_service(hook); });
  problems += failure;
  os::write_all(answer_fd, problems);
  close(answer_fd);
  // Slurm throws a hook's output away.
  for (const auto line : split(problems, '\n'))
    syslog(LOG_DAEMON | LOG_WARNING, "%s: %s", hook == Hook::prolog ? "prolog" : "epilog",
           view::printable(line).c_str());
  std::_Exit(0);
}

// A process that waits for a dead disk cannot even exit, so a child does the work while the hook keeps time.
void supervise(Hook hook) {
  constexpr double patience_seconds = 0.7;
  const double deadline = os::now() + patience_seconds;
  os::Pipe answer = os::make_pipe();
  const int pid = fork();
  if (pid < 0) os::throw_errno("cannot start a process");
  if (pid == 0) work_in_child(hook, answer.writer.get());
  answer.writer.close();

  std::string problems;
  do {
    if (!os::wait_readable({answer.reader.get()}, deadline - os::now()).front())
      throw Error(
          "The hook takes too long and goes on in the background; check the disk of service.state_folder.");
  } while (os::read_some(answer.reader.get(), problems));
  for (const auto line : split(problems, '\n')) log_line(std::string(line));
}

}  // namespace

void run_hook(Hook hook) {
  const std::string problem = attempt([hook] { supervise(hook); });
  if (!problem.empty()) log_line(std::string(trim(problem)));
}

}  // namespace jobperf::daemon
