#include "scheduler/pbs/own_job.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/network.hpp"
#include "os/system.hpp"
#include "scheduler/pbs/qstat.hpp"

namespace jobperf::pbs {

std::optional<JobId> own_job_id() {
  return parse_job_id(os::environment_variable("PBS_JOBID"));
}

std::vector<std::string> own_hosts() {
  const std::string text = os::read_file(os::environment_variable("PBS_NODEFILE")).value_or("");
  std::vector<std::string> hosts;
  std::set<std::string_view> seen;
  for (const auto line : split(text, '\n')) {
    if (!trim(line).empty() && seen.insert(trim(line)).second) hosts.emplace_back(trim(line));
  }
  return hosts;
}

std::string own_node(const Job& job) {
  const std::string here = os::short_host(os::host_name());
  for (const auto& node : job.nodes) {
    if (os::short_host(node.name) == here) return node.name;
  }
  // PBS may know a host by the name of another of its networks.
  const auto number = parse_integer(os::environment_variable("PBS_NODENUM"));
  return number && *number < std::ssize(job.nodes) ? job.nodes[static_cast<size_t>(*number)].name : "";
}

int own_script_pid() {
  const int leader = getsid(0);
  return os::environment_variable("PBS_TASKNUM") == "1" && leader != getpid() ? leader : 0;
}

std::optional<Job> own_job(const std::string& why_not, double now) {
  // PBS writes the node file as it starts the job, and removes it afterwards.
  const auto id = own_job_id();
  struct stat node_file{};
  if (!id || stat(os::environment_variable("PBS_NODEFILE").c_str(), &node_file) != 0) return std::nullopt;

  const Absent unknown{why_not};
  Job job = named_job(*id);
  job.name = os::environment_variable("PBS_JOBNAME");
  job.user = os::user_name(os::user_id());
  job.partition = os::environment_variable("PBS_QUEUE");
  job.state = "RUNNING";
  job.start_time = std::min(static_cast<double>(node_file.st_mtime), now);
  job.elapsed_seconds = now - *job.start_time;
  job.observed_time = now;
  for (const auto& host : own_hosts()) job.nodes.push_back({os::short_host(host), unknown, unknown});
  job.requested = {static_cast<double>(job.nodes.size()), unknown, unknown, unknown, unknown};
  job.cores_asked = job.cpu_seconds = unknown;
  job.notes.push_back("What the job asked for is not known here: " + why_not + ".");
  return job;
}

}  // namespace jobperf::pbs
