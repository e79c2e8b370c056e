#include "scheduler/slurm/slurm.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/error.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/diagnosis.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/listing.hpp"
#include "scheduler/slurm/merge.hpp"
#include "scheduler/slurm/resizes.hpp"
#include "scheduler/slurm/sampler_step.hpp"

namespace jobperf::slurm {
namespace {

constexpr std::string_view no_accounting = "this cluster keeps no accounting";

// SLURM_CLUSTERS chooses the cluster as it does for Slurm's own commands, unless it names several.
SchedulerOptions with_default_cluster(SchedulerOptions options) {
  const std::string inherited = os::environment_variable("SLURM_CLUSTERS");
  if (options.cluster.empty() && inherited != "all" && !contains(inherited, ",")) options.cluster = inherited;
  return options;
}

Arguments sacct_question_about(const std::string& id) {
  return sacct_question(Arguments{"--duplicates", "--jobs=" + id});
}

std::string accounting_problem(const Answer& answer) {
  return contains(answer.problem, "storage is disabled") ? std::string(no_accounting) : answer.problem;
}

// scontrol fails without a word for a task that an array does not have.
bool says_unknown_job(const Answer& answer) {
  return contains(answer.problem, "Invalid job id") || contains(answer.problem, "not found") ||
         answer.problem.ends_with("failed: exit status 1");
}

[[noreturn]] void throw_unreachable(const std::string& problem) {
  if (contains(problem, "invalid entry for --cluster")) {
    throw Error("Slurm does not know that cluster or cannot reach it; 'sacctmgr list clusters' names them.");
  }
  throw Error(
      fmt::format("Slurm cannot be reached ({}); try again later, or run 'jobperf doctor'.", problem));
}

bool memory_is_near_limit(const Job& job) {
  double bytes = 0;
  for (const auto& step : job.steps) bytes += step.memory_peak_bytes.value_or(0);
  return percent(bytes, job.requested.memory_bytes).value_or(0) >= cache_matters_percent;
}

JobId checked_id(const std::string& text) {
  if (auto id = parse_job_id(trim(text))) return std::move(*id);
  throw UsageError(
      fmt::format("'{}' is no Slurm job id such as 123, 123_4 or 123+1; see 'jobperf -help'.", text));
}

bool is_ours(const Job& job) {
  return os::user_id() == 0 || job.uid == os::user_id();
}

}  // namespace

Slurm::Slurm(const SchedulerOptions& options)
    : client_(with_default_cluster(options)), cluster_was_named_(!options.cluster.empty()) {}

std::optional<EnclosingJob> Slurm::enclosing_job(const std::string& id) {
  const std::string raw_id = os::environment_variable("SLURM_JOB_ID");
  const std::string array_id = os::environment_variable("SLURM_ARRAY_JOB_ID");
  const std::string task_id = array_id + "_" + os::environment_variable("SLURM_ARRAY_TASK_ID");
  const bool is_elsewhere =
      cluster_was_named_ && client_.cluster() != os::environment_variable("SLURM_CLUSTER_NAME");
  if (!parse_job_id(raw_id) || is_elsewhere) return std::nullopt;
  const bool names_us = id == raw_id || id == array_id || id == task_id || id.starts_with(raw_id + "+");
  if (!id.empty() && !names_us) return std::nullopt;

  client_.use_default_cluster();
  // One task's raw id is also the array's id, which would name every task.
  EnclosingJob job{.id = raw_id == array_id ? task_id : raw_id,
                   .submit_host = os::environment_variable("SLURM_SUBMIT_HOST")};
  if (!id.empty() && id != raw_id) job.id = id;
  job.script_pid = static_cast<int>(parse_integer(os::environment_variable("SLURM_TASK_PID")).value_or(0));
  return job;
}

JobSet Slurm::find(const std::string& text) {
  return look_up(checked_id(text));
}

JobSet Slurm::look_up(const JobId& id) {
  const std::string asked = id.is_range() ? id.base : id.without_step();
  // sacct is the slower of the two, so it starts first.
  const auto answers =
      client_.ask_all({sacct_question_about(asked), {"scontrol", "--details", "show", "job", asked}});
  const Answer& accounting = answers[0];
  const Answer& controller = answers[1];
  Records records{.live = parse_scontrol_jobs(controller.output),
                  .accounted = parse_sacct(accounting.output),
                  .controller_answered = controller.succeeded || says_unknown_job(controller),
                  .accounting_problem = accounting_problem(accounting)};
  if (records.live.empty() && records.accounted.empty() && accounting.succeeded &&
      id.kind == JobKind::array) {
    records.accounted =
        parse_sacct(client_.ask(sacct_question_about(id.base)).output);  // a task that never started
  }

  const bool controller_answered = records.controller_answered;
  const std::string problem = records.accounting_problem;
  JobSet set = merge(id, std::move(records));
  const bool all_ended = !set.jobs.empty() && std::ranges::all_of(set.jobs, &Job::has_ended);
  if (!controller_answered && !all_ended) throw_unreachable(controller.problem);
  if (set.jobs.empty()) {
    if (problem == no_accounting) {
      throw Error(fmt::format("Slurm does not know job {}, and {}; watch jobs with -w while they run.", asked,
                              problem));
    }
    if (!problem.empty()) throw_unreachable(problem);
    throw Error(
        fmt::format("Slurm knows no job {}; check the id, or name another cluster with --cluster.", asked));
  }
  for (auto& job : set.jobs) {
    if (!controller_answered)
      job.notes.push_back("This is from accounting alone: " + controller.problem + ".");
    complete(job, controller_answered);
    for (auto& attempt : job.earlier_attempts) complete(attempt, controller_answered);
  }
  return set;
}

// Asks the controller more only where the answer would change the report.
void Slurm::complete(Job& job, bool controller_answered) {
  constexpr double step_lag_seconds = 35;  // a step has 30 s to die, by default
  constexpr double longest_lag_seconds = 120;
  job.observed_time = os::now();
  const double age_seconds = job.observed_time - job.end_time.value_or(0);
  // sacct gives a step the job's end and state before the step's own figures have arrived.
  const auto lacks_usage = [](const Step& step) {
    return !step.cpu_seconds && step.cpu_seconds.reason() != lost_in_resize;
  };
  if (job.has_ended() && age_seconds < step_lag_seconds && std::ranges::any_of(job.steps, lacks_usage))
    job.accounting_lags = true;
  if (age_seconds > longest_lag_seconds) job.accounting_lags = false;
  // The database keeps a login in lower case, and jobperfd's reports are filed under the real one.
  if (std::string login = os::environment_variable("USER");
      job.uid == os::user_id() && lower_case(login) == job.user)
    job.user = std::move(login);
  if (job.cluster.empty()) job.cluster = client_.cluster_name();
  Figure& limit = job.requested.walltime_seconds;
  if (controller_answered && !limit && limit.reason() == partition_limit_reason)
    limit = time_limit_of(job.partition);
  if (!memory_is_near_limit(job)) return;
  job.accounting_counts_cache = true;  // unless the configuration says otherwise
  if (controller_answered) read_memory_settings(client_, job);
}

Figure Slurm::time_limit_of(const std::string& partition) {
  const auto [entry, is_new] =
      time_limits_.try_emplace(partition, Absent{std::string(partition_limit_reason)});
  if (is_new && !partition.empty() && !contains(partition, ",")) {
    const Answer answer = client_.ask({"scontrol", "show", "partition", partition});
    if (answer.succeeded) entry->second = parse_time_limit(scontrol_value(answer.output, "MaxTime"));
  }
  return entry->second;
}

std::vector<Job> Slurm::active_jobs() {
  const Answer answer = client_.ask({"squeue", "--noheader", "--all", "--sort=i",
                                     fmt::format("--user={}", os::user_id()), "--Format=" + squeue_format()});
  if (!answer.succeeded) throw_unreachable(answer.problem);
  auto jobs = parse_squeue(answer.output);
  for (auto& job : jobs) job.observed_time = os::now();
  return jobs;
}

std::vector<Job> Slurm::recently_ended_jobs() {
  const Answer answer = client_.ask(sacct_question(
      Arguments{"--allocations", fmt::format("--user={}", os::user_id()), "--starttime=now-7days"}));
  if (!answer.succeeded && accounting_problem(answer) != no_accounting) throw_unreachable(answer.problem);
  auto jobs = join_resizes(parse_sacct(answer.output));
  std::erase_if(jobs, [](const Job& job) { return !is_final_state(job.state); });
  std::ranges::stable_sort(jobs, {}, &Job::end_time);
  return jobs;
}

Remembered Slurm::list_jobs(const JobQuery& query, const JobVisitor& visit) {
  for (const auto& id : query.ids) checked_id(id);
  const Answer answer = list_accounted(client_, query, visit);
  if (answer.succeeded) return Remembered::all;
  if (contains(answer.problem, "Invalid user"))
    throw Error(answer.problem + "; check the names after --user.");
  if (accounting_problem(answer) != no_accounting) throw_unreachable(answer.problem);
  return Remembered::none;
}

Census Slurm::census() {
  const Answer active = client_.ask({"squeue", "--noheader", "--all", "--format=%A"});
  if (!active.succeeded) throw_unreachable(active.problem);
  Census census{.engine = "slurm", .cluster = client_.cluster_name()};
  for (const auto id : split(active.output, '\n')) census.unlisted_active_ids.emplace_back(id);
  return census;
}

Partition& Slurm::partition_of(const Job& job) {
  return partitions_.try_emplace(job.partition, client_, job.partition).first->second;
}

std::optional<PartitionLimits> Slurm::partition_limits(const Job& job) {
  if (job.engine != "slurm") return std::nullopt;
  auto limits = partition_of(job).limits_for(job);
  if (!limits) return std::nullopt;
  // A recording may be from another cluster.
  const std::string own = client_.cluster_name();
  return own.empty() || own == job.cluster ? limits : std::nullopt;
}

double Slurm::reserved_node_memory_bytes(const Job& job) {
  return partition_of(job).reserved_memory_bytes(client_);
}

void Slurm::add_step_details(Job& job) {
  read_memory_settings(client_, job);
  if (!job.is_running() || !is_ours(job)) return;
  if (!client_.cluster().empty()) {
    // sstat would answer for the local job that has the same id.
    const bool is_local = Client(SchedulerOptions{}).config("ClusterName") == client_.cluster();
    if (!is_local) return;
  }
  const std::string selection = "--jobs=" + job.raw_id;
  const auto answers = client_.ask_all({{"sstat", "--allsteps", "--parsable", "--noconvert", selection,
                                         "--format=" + std::string(sstat_fields)},
                                        {"squeue", "--steps", "--noheader", selection, "--format=%i %j"}});
  add_sstat(answers[0].output, answers[1].output, job);
}

// The node of the job on which this process runs as part of it; empty from anywhere else.
std::string Slurm::own_node(const Job& job) const {
  if (!client_.cluster().empty() || os::environment_variable("SLURM_JOB_ID") != job.raw_id) return "";
  // A step may see only some of the job's GPUs.
  if (job.requested.gpus.value_or(0) > 0 && !os::environment_variable("SLURM_STEP_ID").empty()) return "";
  // salloc inside another job, or a step of another component, has the variables but not the cgroup.
  const std::string cgroups = os::read_file("/proc/self/cgroup").value_or("");
  if (contains(cgroups, "/job_") && !contains(cgroups, "/job_" + job.raw_id + "/")) return "";
  return os::environment_variable("SLURMD_NODENAME");
}

SamplerPlan Slurm::plan_samplers(const Job& job, const std::vector<std::string>& nodes,
                                 const Sampling& sampling) {
  if (!is_ours(job)) return {.obstacle = "the job belongs to " + job.user};
  SamplerPlan plan;
  const std::string executable = os::own_executable();
  std::vector<std::string> elsewhere = nodes;
  if (const std::string here = own_node(job); std::erase(elsewhere, here) > 0) {
    Arguments arguments = to_arguments({here, sampling, scope_of(job, here)});
    arguments.insert(arguments.begin(), executable);
    plan.launches.push_back({{arguments, os::environment()}, {here}});
  }
  if (elsewhere.empty()) return plan;
  plan.obstacle = sampler_step_obstacle(client_);
  if (!plan.obstacle.empty()) return plan;
  for (const auto& group : sampler_step_groups(job, elsewhere)) {
    plan.launches.push_back({client_.command(sampler_step(job, group, executable, sampling)), group});
  }
  return plan;
}

os::Command Slurm::plan_session(const Job& job, const Session& session) {
  if (!is_ours(job)) throw_not_yours(job);
  if (const std::string obstacle = sampler_step_obstacle(client_); !obstacle.empty())
    throw Error("No session can start, as " + obstacle + "; try 'ssh " + session.node + "'.");
  return client_.command(session_step(job, session));
}

std::vector<Check> Slurm::diagnose() {
  return diagnose_cluster(client_);
}

}  // namespace jobperf::slurm
