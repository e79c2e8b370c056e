#include "scheduler/pbs/launch.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "model/text.hpp"
#include "os/file.hpp"
#include "os/network.hpp"
#include "os/system.hpp"
#include "scheduler/pbs/own_job.hpp"

namespace jobperf::pbs {
namespace {

constexpr const char* cookie_variable = "PBS_JOBCOOKIE";

// The hook's layouts, in order: releases 18 and from 20 on, 19 under systemd, and PBS Professional's for v2.
Words cgroup_patterns(const JobId& id) {
  const std::string plain = id.index ? id.number + "?" + *id.index + "?" : id.number;
  const std::string escaped = id.index ? id.number + "?x5b" + *id.index + "?x5d" : id.number;
  return {"*/" + plain + "." + os::short_host(id.server) + "*", "*-" + escaped + ".*.slice",
          "*/jobs/" + id.number, "*/jobs/" + id.number + ".*"};
}

Words with(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// The user's ssh configuration applies, except for what would prompt, forward a port or outlive us.
Words ssh_command(const Client& client, const Words& options, const std::string& host, const Words& attach) {
  const std::string path = client.find_command("pbs_attach").value_or("/opt/pbs/bin/pbs_attach");
  // A command that ssh runs has no profile, and so may lack PBS's folder in its PATH.
  const char* script =
      R"(f=${PBS_CONF_FILE:-/etc/pbs.conf}; test -r "$f" && . "$f"; )"
      R"(for p in "$PBS_EXEC/bin/pbs_attach" "$0"; do test -x "$p" && exec "$p" "$@"; done; exec pbs_attach "$@")";
  Words command = with({"ssh"}, options);
  for (const char* option : {"BatchMode=yes", "LogLevel=ERROR", "ConnectTimeout=15",
                             "ClearAllForwardings=yes", "RemoteCommand=none", "ControlMaster=no"})
    command.insert(command.end(), {"-o", option});
  return with(command, {"--", host, "exec " + shell_line(with({"/bin/sh", "-c", script, path}, attach))});
}

}  // namespace

JobScope scope_on(const Job& job, const NodeAllocation& node) {
  GpuScope gpus{.use = node.gpus > 0 ? GpuUse::allocated : GpuUse::none, .count = node.gpus};
  if (!job.requested.gpus) {
    const bool has_own = !os::environment_variable("CUDA_VISIBLE_DEVICES").empty();
    gpus.use = has_own ? GpuUse::allocated : GpuUse::shared;
  }
  return {.job_cgroup_patterns = cgroup_patterns(parse_job_id(job.id).value_or(JobId{})),
          .launcher_name = "pbs_mom",
          .environment_entry = "PBS_JOBID=" + job.id,
          .gpus = gpus};
}

SamplerPlan plan_launches(const Client& client, const Job& job, const std::vector<std::string>& nodes,
                          const Sampling& sampling) {
  if (job.user != os::user_name(os::user_id())) return {.obstacle = "the job belongs to " + job.user};
  const bool is_inside = os::environment_variable("PBS_JOBID") == job.id;
  const std::string here = is_inside ? own_node(job) : "";
  const auto tmrsh = client.find_command("pbs_tmrsh");
  std::map<std::string, std::string> task_hosts;
  if (!here.empty() && tmrsh && !os::environment_variable(cookie_variable).empty()) {
    for (const auto& host : own_hosts()) task_hosts[os::short_host(host)] = host;
  }
  const auto task_host = [&](const std::string& node) {
    const auto found = task_hosts.find(os::short_host(node));
    return found == task_hosts.end() ? "" : found->second;
  };

  SamplerPlan plan{.obstacle = "ssh is not in your PATH", .dies_with_job = true};
  const bool has_ssh = os::find_program("ssh").has_value();
  const std::set<std::string> wanted(nodes.begin(), nodes.end());
  for (const auto& node : job.nodes) {
    if (!wanted.contains(node.name)) continue;
    const Words sampler =
        with({os::own_executable()}, to_arguments({node.name, sampling, scope_on(job, node)}));
    SamplerLaunch launch{{sampler, os::environment()}, {node.name}};
    if (node.name == here) {
      plan.launches.push_back(launch);
    } else if (const std::string host = task_host(node.name); !host.empty()) {
      // A task's streams lead to the job's own output files.
      launch.command.arguments =
          with({*tmrsh, host, "/bin/sh", "-c", R"(exec "$0" "$@" >/dev/null 2>&1)"}, sampler);
      launch.call_back = {.host = task_host(here).empty() ? here : task_host(here),
                          .secret_variable = cookie_variable};
      plan.launches.push_back(launch);
    } else if (has_ssh) {
      // In a session of its own, so that the job is not charged for the login.
      launch.command.arguments =
          ssh_command(client, {"-T", "-x"}, node.name, with({"-s", "-j", job.id}, sampler));
      plan.launches.push_back(launch);
    }
  }
  return plan;
}

os::Command session_command(const Client& client, const Job& job, const Session& session) {
  if (job.user != os::user_name(os::user_id())) throw_not_yours(job);
  if (os::environment_variable("PBS_JOBID") == job.id && own_node(job) == session.node)
    return {session.program, os::environment()};
  // An attached process gets none of the job's variables, and so neither its GPUs nor its TMPDIR.
  const Words enter{os::own_executable(), std::string(enter_command_name), "PBS_JOBID=" + job.id,
                    "PBS_,TMPDIR=,NCPUS=,CUDA_VISIBLE_DEVICES=,CUDA_DEVICE_ORDER=,ROCR_VISIBLE_DEVICES=",
                    os::resolve_path(".")};
  return {ssh_command(client, {session.has_terminal ? "-t" : "-T"}, session.node,
                      with(with({"-j", job.id}, enter), session.program)),
          os::environment()};
}

}  // namespace jobperf::pbs
