#include "scheduler/slurm/diagnosis.hpp"

#include "model/text.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/sampler_step.hpp"

namespace jobperf::slurm {
namespace {

Check check_accounting(Client& client) {
  const std::string subject = "Ended jobs";
  const Answer answer =
      client.ask({"sacct", "--noheader", "--allocations", "--format=JobID", "--starttime=now"});
  if (contains(answer.problem, "disabled")) {
    return {subject, CheckResult::limited,
            "this cluster keeps no accounting: watch a job with -w to learn its use"};
  }
  if (!answer.succeeded) return {subject, CheckResult::failed, answer.problem};
  if (!client.config_answer().succeeded) return {subject, CheckResult::ok, "accounting answers"};
  const std::string gatherer = client.config("JobAcctGatherType");
  if (gatherer.empty() || contains(gatherer, "none")) {
    return {subject, CheckResult::limited, "accounting gathers no usage (JobAcctGatherType is not set)"};
  }
  const std::string detail = gatherer + ", polled at " + client.config("JobAcctGatherFrequency") + " s";
  if (accounting_counts_cache(client)) {
    return {subject, CheckResult::limited, detail + "; its memory figures can include page cache"};
  }
  return {subject, CheckResult::ok, detail};
}

Check check_tracking(Client& client) {
  const std::string subject = "Job cgroups";
  const std::string plugins = client.config("ProctrackType") + ", " + client.config("JobAcctGatherType") +
                              ", " + client.config("TaskPlugin");
  if (contains(plugins, "cgroup")) return {subject, CheckResult::ok, plugins};
  return {
      subject, CheckResult::limited,
      "none: figures are summed over the job's processes, without cache, pressure or out-of-memory kills"};
}

}  // namespace

bool accounting_counts_cache(Client& client) {
  constexpr int first_release_counting_cache = 2311;
  if (!client.config_answer().succeeded) return true;
  return parse_release(client.config("SLURM_VERSION")).value_or(first_release_counting_cache) >=
             first_release_counting_cache &&
         contains(client.config("JobAcctGatherType"), "cgroup") &&
         !contains(client.config("JobAcctGatherParams"), "no_file_cache");
}

std::string sampler_step_obstacle(Client& client) {
  const auto release = parse_release(client.version());
  if (!release) return "srun is missing or does not tell its version";
  if (*release >= first_release_with_full_overlap) return "";
  return "on Slurm " + client.version() +
         " a step of jobperf's could hold back the job's own (22.05 mends that)";
}

std::vector<Check> diagnose_cluster(Client& client) {
  std::vector<Check> checks;
  const Answer& config = client.config_answer();
  if (config.succeeded) {
    checks.push_back(
        {"Scheduler", CheckResult::ok,
         "Slurm " + client.config("SLURM_VERSION") + ", cluster " + client.config("ClusterName")});
  } else {
    checks.push_back({"Scheduler", CheckResult::failed, config.problem});
  }
  checks.push_back(check_accounting(client));
  if (!config.succeeded) return checks;

  const std::string obstacle = sampler_step_obstacle(client);
  checks.push_back(
      {"Running jobs", obstacle.empty() ? CheckResult::ok : CheckResult::limited,
       obstacle.empty() ? "your own are sampled on every node, through srun --overlap" : obstacle});
  checks.push_back(check_tracking(client));
  return checks;
}

}  // namespace jobperf::slurm
