#include "scheduler/slurm/diagnosis.hpp"

#include "model/text.hpp"
#include "model/units.hpp"
#include "os/system.hpp"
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

// Where Slurm detects the version of cgroups itself, only the nodes know it, and v2 is assumed.
bool accounting_counts_cache(Client& client) {
  constexpr int first_release_counting_cache_on_v2 = 2311;
  constexpr int first_release_counting_cache_on_v1 = 2411;
  constexpr int first_release_with_no_file_cache = 2511;
  if (!client.config_answer().succeeded) return true;
  if (!contains(client.config("JobAcctGatherType"), "cgroup")) return false;
  const int release =
      parse_release(client.config("SLURM_VERSION")).value_or(first_release_with_no_file_cache);
  if (client.config("CgroupPlugin") == "cgroup/v1") return release >= first_release_counting_cache_on_v1;
  const bool leaves_it_out = release >= first_release_with_no_file_cache &&
                             contains(lower_case(client.config("JobAcctGatherParams")), "no_file_cache");
  return release >= first_release_counting_cache_on_v2 && !leaves_it_out;
}

bool is_ours(const Job& job) {
  return os::user_id() == 0 || job.uid == os::user_id();
}

bool controller_may_hide(Client& client, const Job& job) {
  return !is_ours(job) && contains(client.config("PrivateData"), "jobs");
}

bool enforces_memory_limit(const Config& config, const Resources& requested) {
  const auto value = [&](const char* key) {
    const auto entry = config.find(key);
    return entry == config.end() ? std::string_view() : entry->second;
  };
  const auto number = [&](const char* key) {  // such as "100.0%" or "30 MB"
    return parse_number(value(key).substr(0, value(key).find_first_of("% M")));
  };
  // No cgroup's limit is set below MinRAMSpace.
  const double least_bytes = number("MinRAMSpace").value_or(0) * mib;
  return contains(value("TaskPlugin"), "cgroup") && value("ConstrainRAMSpace") == "yes" &&
         number("AllowedRAMSpace").value_or(100) <= 100 &&
         ratio(requested.memory_bytes, requested.nodes).value_or(-1) >= least_bytes;
}

// "30", or "task=30,energy=60". With 0, tasks are read only as they end.
std::optional<double> accounting_poll_seconds(std::string_view frequency) {
  const auto seconds = parse_number(value_in(frequency, ',', "task").value_or(frequency));
  return seconds == 0 ? 86400 : seconds;
}

void read_memory_settings(Client& client, Job& job) {
  job.accounting_counts_cache = accounting_counts_cache(client);
  job.accounting_counts_pages_once = contains(client.config("JobAcctGatherType"), "cgroup");
  job.accounting_poll_seconds = accounting_poll_seconds(client.config("JobAcctGatherFrequency"));
  job.memory_limit_is_enforced = enforces_memory_limit(client.config(), job.requested);
}

std::string sampler_step_obstacle(Client& client) {
  const auto release = parse_release(client.version());
  if (!release) return "srun is missing or does not tell its version";
  if (*release >= first_release_with_full_overlap) return "";
  return "on Slurm " + client.version() +
         " a step of jobperf's could hold back the job's own (fixed in 22.05)";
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
