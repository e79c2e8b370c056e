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
constexpr int most_steps_read_inside = 200;

// SLURM_CLUSTERS chooses the cluster as it does for Slurm's own commands, unless it names several.
SchedulerOptions with_default_cluster(SchedulerOptions options) {
  const std::string inherited = os::environment_variable("SLURM_CLUSTERS");
  if (options.cluster.empty() && inherited != "all" && !contains(inherited, ",")) options.cluster = inherited;
  return options;
}

Arguments sacct_question_about(const std::string& id) {
  return sacct_question(Arguments{"--duplicates", "--jobs=" + id}, Group::named);
}

std::string accounting_problem(const Answer& answer) {
  return contains(answer.problem, "storage is disabled") ? std::string(no_accounting) : answer.problem;
}

// scontrol fails without a word for a task that an array does not have.
bool says_unknown_job(const Answer& answer) {
  return contains(answer.problem, "Invalid job id") || contains(answer.problem, "not found") ||
         answer.problem.ends_with("failed: exit status 1");
}

// The database has answered, and would refuse again: under MaxQueryTimeRange, or for the size of the result.
bool says_too_wide(const Answer& answer) {
  return contains(answer.problem, "Too wide of a date range") ||
         contains(answer.problem, "exceeds size limit");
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

// Slurm gives every job the path of its configuration, so this needs no question.
bool tracks_by_process_group() {
  return contains(read_settings_file(os::environment_variable("SLURM_CONF")).value_or(""), "proctrack/pgid");
}

}  // namespace

Slurm::Slurm(const SchedulerOptions& options)
    : client_(with_default_cluster(options)),
      cluster_was_named_(!options.cluster.empty()),
      host_job_just_began_(options.own_job_just_began) {}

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
  job.is_array_task = !array_id.empty();
  job.script_pid_variable = "SLURM_TASK_PID";
  job.scope = scope_of({.raw_id = raw_id}, "");
  if (os::environment_variable("SLURMD_NODENAME").empty()) return job;  // the shell of salloc
  host_job_ = raw_id;
  job.is_tracked_by_group = tracks_by_process_group();
  job.signals_script_alone = contains(os::read_file("/proc/self/cgroup").value_or(""), "/step_batch");
  return job;
}

JobSet Slurm::find(const std::string& text) {
  return look_up(checked_id(text));
}

bool Slurm::has_step(const std::string& raw_id, double number) const {
  const std::string step = fmt::format("{}.{:.0f}", raw_id, number);
  const Answer answer =
      client_.ask({"sacct", "--noheader", "--parsable", "--format=JobIDRaw", "--jobs=" + step});
  return contains(answer.output, step + "|");
}

// Accounting's answer, and then the controller's.
std::vector<Answer> Slurm::ask_about(const std::string& id) {
  const Arguments to_controller{"scontrol", "--details", "show", "job", id};
  client_.forget_failed_config();
  if (host_job_just_began_) return {{.succeeded = true}, client_.ask_all_and_config({to_controller}).front()};
  // sacct and jobperf need 4 kB for each step, and inside a job that memory is the job's.
  if (!host_job_.empty() && !host_job_has_many_steps_)
    host_job_has_many_steps_ = has_step(host_job_, most_steps_read_inside);
  Arguments to_accounting = sacct_question_about(id);
  if (host_job_has_many_steps_) to_accounting.emplace_back("--allocations");
  // sacct is the slower of the two, so it starts first.
  return client_.ask_all({to_accounting, to_controller});
}

JobSet Slurm::look_up(const JobId& id) {
  const std::string asked = id.is_range() ? id.base : id.without_step();
  const auto answers = ask_about(asked);
  const Answer& accounting = answers[0];
  const Answer& controller = answers[1];
  Records records{.live = parse_scontrol_jobs(controller.output),
                  .accounted = parse_sacct(accounting.output),
                  .controller_answered = controller.succeeded || says_unknown_job(controller),
                  .accounting_problem = accounting_problem(accounting)};
  if (records.live.empty() && records.accounted.empty() && accounting.succeeded &&
      id.kind == JobKind::array && host_job_.empty()) {
    records.accounted =
        parse_sacct(client_.ask(sacct_question_about(id.base)).output);  // a task that never started
  }

  const bool controller_answered = records.controller_answered;
  const std::string problem = records.accounting_problem;
  const auto may_be_hidden = [&](const Job& job) {
    return !job.has_ended() && controller_may_hide(client_, job);
  };
  const bool is_hidden =
      controller_answered && records.live.empty() && std::ranges::any_of(records.accounted, may_be_hidden);
  if (is_hidden) records.controller_answered = false;
  if (auto sluid = sluid_of(controller.output, os::environment_variable("SLURM_JOB_ID")); !sluid.empty())
    own_sluid_ = std::move(sluid);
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
  if (std::ranges::any_of(set.jobs, &Job::is_running)) step_counts_ = count_steps(accounting.output);
  for (auto& job : set.jobs) {
    if (host_job_just_began_) step_counts_[job.raw_id] = {};
    if (host_job_has_many_steps_) {
      job.notes.push_back(fmt::format(
          "The job has more than {} steps. To save its memory they are not read inside it; 'jobperf {}' on a "
          "login node has them.",
          most_steps_read_inside, job.id));
    }
    if (!controller_answered)
      job.notes.push_back("This is from accounting alone: " + controller.problem + ".");
    if (is_hidden && !job.has_ended()) job.notes.emplace_back(hidden_job_note);
    complete(job, controller_answered);
    for (auto& attempt : job.earlier_attempts) complete(attempt, controller_answered);
  }
  host_job_just_began_ = false;
  return set;
}

// Asks the controller more only where the answer would change the report.
void Slurm::complete(Job& job, bool controller_answered) {
  constexpr double step_lag_seconds = 35;  // a step has 30 s to die, by default
  constexpr double longest_lag_seconds = 120;
  job.observed_time = os::now();
  const double age_seconds = job.observed_time - job.end_time.value_or(0);
  // sacct gives a step the job's end and state before the step's own figures have arrived. From
  // 25.05, an extern step without processes never gets any.
  const auto lacks_usage = [](const Step& step) {
    return !step.cpu_seconds && step.id != "extern" && step.cpu_seconds.reason() != lost_in_resize;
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
    const Answer answer = client_.ask(partition_question(partition));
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
  Answer answer;
  // The shorter periods lie just within the usual limits of a week, a day and an hour.
  for (const std::string period : {"7days", "167hours", "23hours", "59minutes"}) {
    answer = client_.ask(sacct_question(
        Arguments{"--allocations", fmt::format("--user={}", os::user_id()), "--starttime=now-" + period},
        Group::left_out));
    if (!says_too_wide(answer)) break;
  }
  if (says_too_wide(answer)) return {};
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
  if (says_too_wide(answer)) {
    throw Error(
        fmt::format("This site limits how much accounting may be asked at once ({}); choose a shorter period "
                    "with --since "
                    "and --until.",
                    answer.problem));
  }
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

// Inside a job, a file in /tmp may be the job's own memory.
std::optional<PartitionCache> Slurm::cache_of(const std::string& partition) const {
  if (!host_job_.empty()) return std::nullopt;
  return PartitionCache(PartitionCache::usual_folder(), client_.cluster(), partition);
}

std::optional<PartitionLimits> Slurm::partition_limits(const Job& job) {
  if (job.engine != "slurm") return std::nullopt;
  if (recalled_partitions_.erase(job.partition) > 0 || !partitions_.contains(job.partition)) {
    const PartitionAnswers answers = ask_about_partition(client_, job.partition);
    if (const auto cache = cache_of(job.partition)) cache->keep(answers);
    partitions_.insert_or_assign(job.partition, Partition(answers));
  }
  return partitions_.at(job.partition).limits_for(job);
}

std::optional<PartitionLimits> Slurm::recent_partition_limits(const Job& job) {
  if (job.engine != "slurm") return std::nullopt;
  if (!partitions_.contains(job.partition)) {
    const auto cache = cache_of(job.partition);
    const auto answers = cache ? cache->recall(os::now()) : std::nullopt;
    if (!answers) return partition_limits(job);
    partitions_.emplace(job.partition, Partition(*answers));
    recalled_partitions_.insert(job.partition);
  }
  return partitions_.at(job.partition).limits_for(job);
}

double Slurm::reserved_node_memory_bytes(const Job& job) {
  const auto partition = partitions_.find(job.partition);
  return partition == partitions_.end() ? 0 : partition->second.reserved_memory_bytes(client_);
}

// sstat cannot address another cluster, and would answer for the local job that has the same id.
bool Slurm::is_local_cluster() const {
  return client_.cluster().empty() || Client(SchedulerOptions{}).config("ClusterName") == client_.cluster();
}

void Slurm::add_step_details(Job& job) {
  read_memory_settings(client_, job);
  if (!job.is_running() || !is_ours(job) || !is_local_cluster()) return;
  // Under stepmgr, squeue --steps lacks the steps that srun started.
  const auto answers = client_.ask_all({{"sstat", "--allsteps", "--parsable", "--noconvert",
                                         "--jobs=" + job.raw_id, "--format=" + std::string(sstat_fields)},
                                        {"scontrol", "--all", "--oneliner", "show", "step", job.raw_id}});
  add_sstat(answers[0].output, answers[1].output, job);
}

std::string Slurm::submit_program() {
  if (auto path = os::find_program("sbatch")) return std::move(*path);
  throw Error("sbatch is not in your PATH; add it, perhaps with 'module load slurm'.");
}

double Slurm::kill_wait_seconds() {
  constexpr double least_seconds = 5;                   // whatever the site has set
  const std::string text = client_.config("KillWait");  // "30 sec"
  return std::max(parse_number(text.substr(0, text.find(' '))).value_or(0), least_seconds);
}

std::vector<Check> Slurm::diagnose() {
  return diagnose_cluster(client_);
}

}  // namespace jobperf::slurm
