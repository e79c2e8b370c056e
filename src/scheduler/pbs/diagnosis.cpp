#include "scheduler/pbs/diagnosis.hpp"

#include <fmt/core.h>

#include "model/error.hpp"
#include "model/units.hpp"
#include "os/system.hpp"
#include "scheduler/pbs/own_job.hpp"

namespace jobperf::pbs {
namespace {

std::vector<Check> check_server(const Client& client) {
  if (!client.has_qstat())
    return {{"Scheduler", CheckResult::limited,
             "PBS, without qstat here: only this job is known, and not its request"}};
  const auto [server, problem] = client.server_status();
  if (!problem.empty()) return {{"Scheduler", CheckResult::failed, "qstat failed: " + problem}};
  Check history{"Ended jobs", CheckResult::limited,
                "this server keeps no history: record a job to learn its use"};
  if (server["job_history_enable"] == "True") {
    const double seconds = parse_clock(server["job_history_duration"]).value_or(14 * 86400);
    history = {
        "Ended jobs", CheckResult::ok,
        fmt::format("kept for {:.3g} days, with PBS's estimates of CPU time and memory", seconds / 86400)};
  }
  return {
      {"Scheduler", CheckResult::ok, fmt::format("PBS {}, server {}", server["pbs_version"], server.subject)},
      history};
}

Check check_reach(const Client& client) {
  const char* subject = "Running jobs";
  if (own_job_id() && client.find_command("pbs_tmrsh"))
    return {subject, CheckResult::ok, "this one is sampled on every node, through pbs_tmrsh"};
  if (!os::find_program("ssh"))
    return {subject, CheckResult::limited,
            "without ssh, only from inside: start the job with 'jobperf submit'"};
  return {subject, CheckResult::ok, "your own are sampled on every node that ssh reaches without a password"};
}

}  // namespace

std::vector<Check> diagnose_server(const Client& client) {
  std::vector<Check> checks;
  try {
    checks = check_server(client);
  } catch (const Error& error) {
    checks = {{"Scheduler", CheckResult::failed, error.what()}};
  }
  checks.push_back(check_reach(client));
  return checks;
}

}  // namespace jobperf::pbs
