#include "scheduler/pbs/pbs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "model/error.hpp"
#include "model/job_id.hpp"
#include "model/text.hpp"
#include "os/clock.hpp"
#include "os/network.hpp"
#include "os/system.hpp"
#include "scheduler/pbs/diagnosis.hpp"
#include "scheduler/pbs/launch.hpp"
#include "scheduler/pbs/own_job.hpp"
#include "scheduler/pbs/partition_limits.hpp"
#include "scheduler/pbs/qstat.hpp"

namespace jobperf::pbs {
namespace {

bool knows_no_such_job(const os::Captured& answer) {
  return contains(answer.errors, "Unknown Job Id");
}

JobId checked_id(const std::string& text) {
  if (auto id = parse_job_id(trim(text))) return std::move(*id);
  throw UsageError(fmt::format(
      "'{}' is no PBS job id such as 123, 123.server or 123[4].server; see 'jobperf -help'.", text));
}

// The option of qselect that selects the jobs changed since then.
std::string changed_since(double time, Zone zone) {
  const auto seconds = static_cast<std::time_t>(std::max(time, 86400.0));
  std::tm calendar{};
  (void)(zone == Zone::utc ? gmtime_r : localtime_r)(&seconds, &calendar);
  return fmt::format("-tm.ge.{:04}{:02}{:02}{:02}{:02}", calendar.tm_year + 1900, calendar.tm_mon + 1,
                     calendar.tm_mday, calendar.tm_hour, calendar.tm_min);
}

}  // namespace

bool Pbs::encloses_us() {
  return own_job_id() && !os::environment_variable("PBS_NODEFILE").empty() &&
         os::environment_variable("SLURM_JOB_ID").empty();
}

std::optional<EnclosingJob> Pbs::enclosing_job(const std::string& id) {
  const auto own = own_job_id();
  if (!own || (!id.empty() && !names_job(id, own->text()))) return std::nullopt;
  if (!named_server_.empty() && os::short_host(named_server_) != os::short_host(own->server))
    return std::nullopt;
  const bool names_its_array = own->index && !id.empty() && short_id(id) == own->number;
  return EnclosingJob{.id = names_its_array ? whole_id(own->text()) : own->text(),
                      .script_pid = own_script_pid(),
                      .submit_host = os::environment_variable("PBS_O_HOST"),
                      .is_array_task = own->index.has_value(),
                      .scope = scope_on(named_job(*own), {})};
}

// Without history, PBS forgets a job as it ends.
void Pbs::mark_forgotten(Job& job) const {
  if (job.has_ended()) return;
  const double now = os::now();
  job.end_time = now;
  if (job.is_running()) {
    // Its samplers died with it, and PBS is asked within about a minute. If they died earlier, it went on.
    constexpr double longest_delay_seconds = 70;
    const double start_time = job.observed_time - job.elapsed_seconds.value_or(0);
    const auto seen = seen_running_.find(job.key());
    if (seen != seen_running_.end() && seen->second >= std::max(now - longest_delay_seconds, start_time))
      job.end_time = std::min(now, seen->second);
    job.elapsed_seconds.add(*job.end_time - job.observed_time);
  }
  job.observed_time = now;
  for (auto& step : job.steps) step.end_time = job.end_time;
  job.reason.clear();
  if (job.exit_code && job.exit_signal == 0) {
    job.state = job.exit_code == 0 ? "COMPLETED" : "FAILED";
  } else {
    job.state = "UNKNOWN";
    job.notes.emplace_back("The job has ended, and PBS keeps no record here of how.");
  }
}

// Without history, PBS says of an ended sub-job only that it has ended, so we keep what we last saw.
void Pbs::restore_ended_sub_jobs(const std::vector<Job>& before, std::vector<Job>& jobs) const {
  std::map<std::string_view, const Job*> known;
  for (const auto& job : before) known[job.id] = &job;
  for (auto& job : jobs) {
    if (job.state != "UNKNOWN" || !job.nodes.empty() || !known.contains(job.id) ||
        known[job.id]->nodes.empty())
      continue;
    job = *known[job.id];
    mark_forgotten(job);
  }
}

JobSet Pbs::find(const std::string& text) {
  const JobId id = checked_id(text);
  std::vector<Job> jobs = look_up(id);
  if (jobs.empty()) {
    const auto seen = last_seen_.find(id.text());
    if (seen == last_seen_.end() && !client_.keeps_history()) {
      throw Error(
          fmt::format("PBS does not know job {}, and this server keeps no history; start jobs with "
                      "'jobperf submit', or record them with -record while they run.",
                      id.text()));
    }
    if (seen == last_seen_.end())
      throw Error(fmt::format("PBS knows no job {}; check the id, or name another server with --cluster.",
                              id.text()));
    for (auto& job : seen->second.jobs) mark_forgotten(job);
    return seen->second;
  }

  restore_ended_sub_jobs(last_seen_[id.text()].jobs, jobs);
  const std::string& first = jobs.front().id;
  const bool is_array = parse_job_id(first).value_or(JobId{}).index && (!id.index || id.is_array());
  JobSet set{.id = is_array ? whole_id(first) : first, .kind = is_array ? JobKind::array : JobKind::single};
  if (is_array && !id.index.value_or("").empty()) set.id = id.text();  // only some of it
  set.jobs = std::move(jobs);
  return last_seen_[id.text()] = std::move(set);
}

// Once our own job is described without the server, it stays so: the server's times would give it another
// key.
std::vector<Job> Pbs::look_up(const JobId& id) {
  const bool is_own = encloses_us() && id.text() == own_job_id()->text();
  if (is_own && !client_.has_qstat()) why_without_server_ = "qstat is not on this node";
  if (!is_own || !why_without_server_) {
    try {
      return ask_server(id);
    } catch (const Error&) {
      if (!is_own || last_seen_.contains(id.text())) throw;
      why_without_server_ = "qstat gets no answer on this node";
    }
  }
  auto job = own_job(*why_without_server_, os::now());
  return job ? std::vector{std::move(*job)} : std::vector<Job>();
}

// Empty if the server knows no such job.
std::vector<Job> Pbs::ask_server(JobId id) {
  const auto question = [&] { return Words{"qstat", id.is_array() ? "-tfw" : "-fw", id.text()}; };
  auto answer = client_.ask_with_history(question());
  if (knows_no_such_job(answer) && !id.index) {
    id.index = "";
    answer = client_.ask_with_history(question());
  }
  auto jobs = parse_qstat(answer.output, client_.zone(), os::now());
  if (!jobs.empty() || knows_no_such_job(answer)) return jobs;
  if ((answer.succeeded() && trim(answer.errors).empty()) ||
      contains(answer.errors, "Unauthorized Request")) {
    throw Error(
        fmt::format("PBS does not show job {} to you; this server lets only its owner see it.", id.text()));
  }
  if (contains(answer.errors, "illegally formed") && !contains(answer.errors, "pbsconf"))
    throw Error(fmt::format("PBS does not take {} for a job id; check the server's name in it.", id.text()));
  throw_cannot_reach(complaint_of(answer));
}

void Pbs::select(Words criteria, Reach reach, const JobVisitor& visit) {
  constexpr size_t ids_at_once = 200;
  const auto ask = [&](Words question) {
    return reach == Reach::active ? client_.ask(std::move(question))
                                  : client_.ask_with_history(std::move(question));
  };
  criteria.insert(criteria.begin(), "qselect");
  const auto selected = ask(std::move(criteria));
  if (!selected.succeeded()) throw_cannot_reach(complaint_of(selected));
  const auto ids = split(selected.output, '\n');
  for (size_t first = 0; first < ids.size(); first += ids_at_once) {
    Words question{"qstat", reach == Reach::history_and_sub_jobs ? "-tfw" : "-fw"};
    for (size_t at = first; at < std::min(first + ids_at_once, ids.size()); ++at)
      question.emplace_back(ids[at]);
    const auto answer = ask(std::move(question));
    // A job may have ended since it was selected.
    if (!answer.succeeded() && !knows_no_such_job(answer) && !contains(answer.errors, "Job has finished"))
      throw_cannot_reach(complaint_of(answer));
    for (auto& job : parse_qstat(answer.output, client_.zone(), os::now())) visit(std::move(job));
  }
}

std::vector<Job> Pbs::active_jobs() {
  std::vector<Job> jobs;
  select({"-u", os::user_name(os::user_id())}, Reach::active,
         [&](Job job) { jobs.push_back(std::move(job)); });
  return jobs;
}

std::vector<Job> Pbs::recently_ended_jobs() {
  constexpr double week_seconds = 7 * 86400;
  std::vector<Job> jobs;
  select({"-u", os::user_name(os::user_id()), changed_since(os::now() - week_seconds, client_.zone())},
         Reach::history, [&](Job job) {
           if (job.has_ended()) jobs.push_back(std::move(job));
         });
  std::ranges::stable_sort(jobs, {}, &Job::end_time);
  return jobs;
}

Remembered Pbs::list_jobs(const JobQuery& query, const JobVisitor& visit) {
  for (const auto& id : query.ids) {
    for (auto& job : ask_server(checked_id(id))) visit(std::move(job));
  }
  if (!query.ids.empty()) return Remembered::some;
  Words criteria;
  if (!query.users.empty()) criteria = {"-u", join(query.users, ",")};
  // A waiting job may be too old for the time filter below, so active jobs are selected separately.
  std::set<std::string> active;
  select(criteria, Reach::active, [&](const Job& job) { active.insert(job.id); });
  if (query.since_time) criteria.push_back(changed_since(*query.since_time, client_.zone()));
  select(criteria, Reach::history_and_sub_jobs, [&](Job job) {
    active.erase(whole_id(job.id));
    visit(std::move(job));
  });
  if (!active.empty()) list_jobs({.ids = {active.begin(), active.end()}}, visit);
  return Remembered::some;
}

Census Pbs::census() {
  const auto [server, problem] = client_.server_status();
  if (!problem.empty()) throw_cannot_reach(problem);
  return {.engine = "pbs", .cluster = server.subject};
}

std::optional<PartitionLimits> Pbs::partition_limits(const Job& job) {
  if (job.engine != "pbs") return std::nullopt;
  const auto [entry, is_new] = partition_limits_.try_emplace(job.partition);
  if (is_new) entry->second = ask_partition_limits(client_, job.partition);
  return entry->second;
}

SamplerPlan Pbs::plan_samplers(const Job& job, const std::vector<std::string>& nodes,
                               const Sampling& sampling) {
  return plan_launches(client_, job, nodes, sampling);
}

os::Command Pbs::plan_session(const Job& job, const Session& session) {
  return session_command(client_, job, session);
}

// A site may put a qsub of its own in front of PBS's.
std::string Pbs::submit_program() {
  if (auto path = os::find_program("qsub")) return std::move(*path);
  if (auto path = client_.find_command("qsub")) return std::move(*path);
  throw Error("qsub is not in your PATH; add it, perhaps with 'module load pbs'.");
}

std::vector<Check> Pbs::diagnose() {
  return diagnose_server(client_);
}

}  // namespace jobperf::pbs
