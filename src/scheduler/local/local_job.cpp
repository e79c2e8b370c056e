#include "scheduler/local/local_job.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "os/system.hpp"

namespace jobperf::local {

Job started_job(const std::vector<std::string>& command, int pid, double start_time) {
  const Absent unasked{"nothing was requested"};
  const std::string& program = command.front();
  Job job;
  job.id = job.raw_id = std::to_string(pid);
  job.engine = command_engine;
  job.cluster = os::host_name();
  job.name = program.substr(program.rfind('/') + 1);  // its arguments may hold secrets
  job.uid = os::user_id();
  job.user = os::user_name(os::user_id());
  job.state = "RUNNING";
  job.submit_time = job.start_time = start_time;
  job.observed_time = start_time;
  job.elapsed_seconds = 0;
  job.requested = {1, unasked, unasked, unasked, unasked};
  job.cores_asked = unasked;
  job.nodes = {{job.cluster, unasked, unasked}};
  job.cpu_seconds = Absent{"there is no scheduler's accounting"};
  note_launcher(job, job.name);
  return job;
}

void note_launcher(Job& job, const std::string& program) {
  constexpr std::array launchers{"srun", "salloc", "ssh", "pbsdsh", "pbs_tmrsh", "docker"};
  if (!job.notes.empty() || std::ranges::count(launchers, program) == 0) return;
  job.notes.push_back("What " + program +
                      " starts is no descendant of the command, and is not counted. "
                      "'jobperf submit' measures a whole job.");
}

void mark_ended(Job& job, int wait_status, double end_time) {
  job.end_time = job.observed_time = end_time;
  job.elapsed_seconds = end_time - job.start_time.value_or(end_time);
  job.exit_code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
  job.exit_signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  if (job.exit_signal == SIGINT || job.exit_signal == SIGTERM || job.exit_signal == SIGHUP) {
    job.state = "CANCELLED";
  } else {
    job.state = wait_status == 0 ? "COMPLETED" : "FAILED";
  }
}

}  // namespace jobperf::local
