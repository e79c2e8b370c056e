#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "model/error.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"
#include "os/exit_status.hpp"
#include "os/system.hpp"

namespace jobperf::cli {
namespace {

std::string only_running_job(Scheduler& scheduler) {
  std::vector<std::string> ids;
  for (const auto& job : scheduler.active_jobs()) {
    if (job.is_running()) ids.push_back(job.id);
  }
  if (ids.empty()) throw Error("You have no running job to attach to.");
  if (ids.size() == 1) return ids.front();
  throw Error(
      fmt::format("You have {} running jobs; name one, as in 'jobperf attach {}'.", ids.size(), ids.back()));
}

// Of an array or a heterogeneous job, the part that is meant.
Job job_to_enter(const JobSet& set, const std::string& node) {
  std::vector<Job> jobs;
  std::vector<std::string> names;
  for (const auto& job : set.jobs) {
    if (!job.is_running() || job.nodes.empty()) continue;
    std::ranges::move(job.node_names(), std::back_inserter(names));
    if (node.empty() || std::ranges::count(job.nodes, node, &NodeAllocation::name) > 0) jobs.push_back(job);
  }
  if (names.empty())
    throw Error(
        fmt::format("Job {} is {}; only a running job can be attached to.", set.id, set.jobs.front().state));
  if (jobs.empty())
    throw Error(
        fmt::format("Job {} does not run on {}; name one of {}.", set.id, node, compress_hosts(names)));
  if (set.kind == JobKind::array && jobs.size() > 1)
    throw Error(fmt::format("Several tasks of {} are running; name one, as in 'jobperf attach {}'.", set.id,
                            jobs.front().id));
  return jobs.front();
}

int run_session(const os::Command& command) {
  termios settings{};
  const bool has_terminal = tcgetattr(STDIN_FILENO, &settings) == 0;
  const int status = os::run_in_foreground(command, os::OnTerminate::pass_on);
  // A launcher that is killed leaves it raw.
  if (has_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp()) tcsetattr(STDIN_FILENO, TCSADRAIN, &settings);
  return status;
}

// A scheduler kills a job's processes a moment before it says that the job is over.
void tell_if_job_ended(Scheduler& scheduler, const Job& job, int status) {
  const bool was_killed = status == os::signal_status_base + SIGKILL ||
                          status == os::signal_status_base + SIGTERM ||
                          status == os::signal_status_base + SIGHUP || status == 255;
  for (int tries = was_killed ? 4 : 1; tries > 0; --tries) {
    try {
      const Job now = scheduler.find(job.id).jobs.front();
      if (now.key() != job.key() || now.has_ended() || now.state == "COMPLETING") {
        return complain(fmt::format("The session ended because job {} did{}.", job.id,
                                    now.has_ended() && now.state != "UNKNOWN" ? " (" + now.state + ")" : ""));
      }
    } catch (const Error&) {
      return;
    }
    if (tries > 1) os::wait_readable({}, 0.7);
  }
}

}  // namespace

int attach_command(const Arguments& arguments) {
  const auto scheduler = require_scheduler(arguments.scheduler);
  const auto enclosing = scheduler->enclosing_job(arguments.job);
  std::string id = enclosing ? enclosing->id : arguments.job;
  if (id.empty()) id = only_running_job(*scheduler);
  const Job job = job_to_enter(scheduler->find(id), arguments.node);

  Session session{.node = arguments.node.empty() ? job.nodes.front().name : arguments.node,
                  .program = arguments.program,
                  .has_terminal = os::terminal_size(STDIN_FILENO) && os::terminal_size(STDOUT_FILENO)};
  const bool is_shell = session.program.empty();
  if (const std::string shell = os::environment_variable("SHELL"); is_shell)
    session.program = {shell.empty() ? "/bin/sh" : shell};
  const os::Command command = scheduler->plan_session(job, session);
  if (is_shell && session.has_terminal)
    complain(fmt::format(
        "Attaching to job {} on {}. What you run counts against the job's memory; 'exit' leaves it running.",
        job.id, session.node));
  const int status = run_session(command);
  if (status != 0 || is_shell) tell_if_job_ended(*scheduler, job, status);
  return status;
}

}  // namespace jobperf::cli
