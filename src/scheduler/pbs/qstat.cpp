#include "scheduler/pbs/qstat.hpp"

#include <algorithm>
#include <cmath>

#include "model/job_id.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/pbs/attributes.hpp"
#include "scheduler/pbs/job_state.hpp"

namespace jobperf::pbs {
namespace {

constexpr const char* unsaid = "PBS does not say";
constexpr const char* only_totals = "PBS keeps only totals of CPU time and memory";

Figure node_count(const Attributes& attributes, const Job& job) {
  if (!job.nodes.empty()) return static_cast<double>(job.nodes.size());
  const auto chunks = parse_number(attributes["Resource_List.nodect"]);
  const auto place = split(attributes["Resource_List.place"], ':');
  if (std::ranges::count(place, "pack") > 0) return 1;
  if (chunks.value_or(1) == 1 || std::ranges::count(place, "scatter") > 0) return {chunks, unsaid};
  return Absent{counted(*chunks, "chunk") + ", which may share nodes"};
}

void read_resources(const Attributes& attributes, Job& job) {
  Resources& requested = job.requested;
  const auto memory = parse_bytes(attributes["Resource_List.mem"]);
  requested.nodes = node_count(attributes, job);
  requested.cores = {parse_number(attributes["Resource_List.ncpus"]), unsaid};
  requested.memory_bytes = {memory > 0 ? memory : std::nullopt, "no explicit amount"};
  requested.gpus = parse_number(attributes["Resource_List.ngpus"]).value_or(0);
  requested.walltime_seconds = {parse_clock(attributes["Resource_List.walltime"]), "unlimited"};
  // exec_vnode leaves out a resource that the site does not schedule.
  if (std::ranges::all_of(job.nodes, [](const NodeAllocation& node) { return node.gpus == 0; })) {
    for (auto& node : job.nodes)
      node.gpus = static_cast<int>(std::min(*requested.gpus / *requested.nodes, 1024.0));
  }
  job.cores_asked = requested.cores;
  job.layout = attributes["Resource_List.select"];
  job.is_exclusive = contains(attributes["Resource_List.place"], "excl");
  job.is_interactive = lower_case(attributes["interactive"]) == "true";
}

// resources_used.walltime is up to two minutes old, but it alone leaves out time spent suspended.
Figure running_seconds(const Attributes& attributes, Zone zone, const Job& job) {
  const double start = *job.start_time;
  const double counted = parse_clock(attributes["resources_used.walltime"]).value_or(0);
  // Polls grow 6 s further apart each time, up to two minutes, and the job may have been altered since the
  // last.
  const double usual_delay_seconds = std::min(std::sqrt(12 * counted), 120.0) + 15;
  const double paused = parse_time(attributes["mtime"], zone).value_or(start) - start - counted;
  return std::max(counted,
                  job.observed_time - start - (counted > 0 && paused > usual_delay_seconds ? paused : 0));
}

void read_times(const Attributes& attributes, Zone zone, Job& job) {
  const auto time = [&](std::string_view name) { return parse_time(attributes[name], zone); };
  job.submit_time = time("ctime");
  if (job.state == "PENDING") job.expected_start_time = time("estimated.start_time");
  // A requeued job keeps its last start, and a sub-job that waits has its array's.
  const bool has_run = !job.nodes.empty() || job.state == "COMPLETED" || job.state == "RUNNING" ||
                       job.state == "FAILED" || (attributes["job_state"] == "X" && job.state == "UNKNOWN");
  if (has_run) job.start_time = time("stime");
  job.elapsed_seconds = {parse_clock(attributes["resources_used.walltime"]), unsaid};
  if (job.is_running() && job.start_time) job.elapsed_seconds = running_seconds(attributes, zone, job);
  if (!job.has_ended()) return;
  job.end_time = job.nodes.empty() ? std::nullopt : time("obittime");
  // The walltime stays 0 where the server missed the job's last figures. A brief job's end can lag by
  // seconds.
  constexpr double longest_lag_seconds = 30;
  if (job.elapsed_seconds.value_or(1) == 0 && job.start_time &&
      job.end_time > *job.start_time + longest_lag_seconds)
    job.elapsed_seconds = *job.end_time - *job.start_time;
  if (!job.end_time && job.start_time && job.elapsed_seconds)
    job.end_time = *job.start_time + *job.elapsed_seconds;
  if (!job.end_time) job.end_time = time("mtime");
}

// PBS has no steps, so one stands for the whole job.
void read_resources_used(const Attributes& attributes, Job& job) {
  const auto seconds = parse_clock(attributes["resources_used.walltime"]);
  const auto cpu = parse_clock(attributes["resources_used.cput"]);
  const auto memory = parse_bytes(attributes["resources_used.mem"]);
  const bool has_looked = job.has_ended() || seconds > 0;
  const char* not_yet = job.has_ended() ? "PBS kept no usage of it" : "PBS has not polled it yet";
  job.cpu_seconds = {has_looked ? cpu : std::nullopt, not_yet};
  if (!job.has_started()) return;
  if (!job.has_ended() && seconds > 0) job.accounted_seconds = *seconds;
  job.steps.push_back(
      {.id = "job",
       .name = "whole job",
       .state = job.exceeded_limit.empty() ? job.state : "FAILED",
       .start_time = job.start_time,
       .end_time = job.end_time,
       .cpu_seconds = job.cpu_seconds,
       .memory_peak_bytes = {memory > 0 ? memory : std::nullopt,
                             memory && job.has_ended() ? "it ended before PBS looked" : not_yet},
       .largest_task_bytes = Absent{only_totals},
       .read_bytes = Absent{only_totals},
       .written_bytes = Absent{only_totals}});
  job.accounting_caveat =
      "PBS's own figures are estimates: it looks at a job as seldom as every two minutes, and misses "
      "processes "
      "that leave their session. Where it uses cgroups, it counts page cache as memory instead.";
}

Job read_record(const Attributes& attributes, const JobId& id, Zone zone, double now) {
  Job job = named_job(id);
  auto owner = attributes["Job_Owner"];
  job.name = attributes["Job_Name"];
  job.user = attributes["euser"].empty() ? take_until(owner, '@') : attributes["euser"];
  job.group = attributes["egroup"];
  job.account = attributes["Account_Name"];
  if (job.account.empty() && attributes["project"] != "_pbs_project_default")
    job.account = attributes["project"];
  job.partition = attributes["queue"];
  job.observed_time = now;
  read_state(attributes, job);
  if (job.state != "PENDING") job.nodes = parse_allocation(attributes["exec_host"], attributes["exec_vnode"]);
  read_resources(attributes, job);
  read_times(attributes, zone, job);
  read_resources_used(attributes, job);
  if (hit_memory_limit(attributes) && job.state != "OUT_OF_MEMORY") {
    job.reached_memory_limit = true;
    job.notes.emplace_back(
        "PBS says that the job reached its memory limit, which page cache alone can do. If a process was "
        "killed there, the job's output has 'Killed', and it needs more.");
  }

  constexpr std::int64_t most_runs = 1'000'000;
  const auto runs = static_cast<int>(std::min(parse_integer(attributes["run_count"]).value_or(0), most_runs));
  job.attempt = std::max(1, job.has_started() ? runs : runs + 1);
  if (job.attempt > 1)
    job.notes.emplace_back("The job was started before; PBS keeps no figures of earlier runs.");
  return job;
}

}  // namespace

Job named_job(const JobId& id) {
  return {.id = id.text(), .raw_id = id.without_server(), .cluster = server_of(id.text()), .engine = "pbs"};
}

std::vector<Job> parse_qstat(std::string_view text, Zone zone, double now) {
  std::vector<Job> jobs;
  for (const auto& attributes : parse_attributes(text, "Job Id:")) {
    const auto id = parse_job_id(attributes.subject);
    if (!id || attributes["job_state"].empty()) continue;
    if (id->index && !id->is_array() && !jobs.empty() && jobs.back().id == whole_id(id->text()))
      jobs.pop_back();
    jobs.push_back(read_record(attributes, *id, zone, now));
  }
  return jobs;
}

}  // namespace jobperf::pbs
