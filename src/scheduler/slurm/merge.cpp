#include "scheduler/slurm/merge.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "scheduler/slurm/resizes.hpp"

namespace jobperf::slurm {
namespace {

JobId id_of(const Job& job) {
  return parse_job_id(job.id).value_or(JobId{});
}

// The database keeps names in lower case, and the controller as they are.
bool is_same_user(std::string_view one, std::string_view other) {
  return lower_case(one) == lower_case(other);
}

double submitted(const Job& job) {
  return job.submit_time.value_or(0);
}

bool is_named_by(const JobId& id, const Job& job) {
  const JobId own = id_of(job);
  if (id.kind == JobKind::single) return own.base == id.base || job.raw_id == id.base;
  if (own.base != id.base || own.kind != id.kind) return false;
  if (id.is_range() || own.part == id.part) return true;
  return own.is_range() && expand_indices(own.part).contains(parse_integer(id.part).value_or(-1));
}

// Whether the two are successive attempts. Ids wrap around, so an old record may be another job's; but a
// requeued job is submitted again as soon as its attempt ends.
bool leads_to(const Job& earlier, const Job& later) {
  constexpr double longest_gap_seconds = 86400;
  const bool interrupted =
      earlier.state == "REQUEUED" || earlier.state == "NODE_FAIL" || earlier.state == "PREEMPTED";
  const bool long_before =
      earlier.end_time && later.submit_time && *later.submit_time - *earlier.end_time > longest_gap_seconds;
  return interrupted && is_same_user(earlier.user, later.user) && !long_before;
}

// Gives the job those of the records, oldest first, that are its own earlier attempts.
void attach_history(std::vector<Job> records, Job& job) {
  std::vector<Job> attempts;
  for (; !records.empty(); records.pop_back()) {
    if (!leads_to(records.back(), attempts.empty() ? job : attempts.back())) break;
    attempts.push_back(std::move(records.back()));
  }
  std::ranges::reverse(attempts);
  int number = 0;
  for (auto& attempt : attempts) attempt.attempt = ++number;
  job.attempt = number + 1;
  job.earlier_attempts = std::move(attempts);
}

Job latest_attempt(std::vector<Job> records) {
  Job job = std::move(records.back());
  records.pop_back();
  attach_history(std::move(records), job);
  return job;
}

// Either half of Slurm may be silent about GPU shares.
void add_gpu_shares(const Job& from, Job& job) {
  job.shares_gpus = job.shares_gpus || from.shares_gpus;
  if (!job.gpu_shards) job.gpu_shards = from.gpu_shards;
  if (!job.gpu_mps) job.gpu_mps = from.gpu_mps;
}

// The controller knows when the job was last resized, also where accounting has not heard of it or lost it.
void add_missed_resize(const Job& live, Job& accounted) {
  if (live.earlier_sizes.empty()) return;
  auto& sizes = accounted.earlier_sizes;
  if (!sizes.empty() && sizes.back().until_time >= live.earlier_sizes.back().until_time) return;
  sizes.push_back(live.earlier_sizes.back());
  accounted.start_time = live.start_time;
  accounted.elapsed_seconds = live.elapsed_seconds;
  accounted.notes = live.notes;
}

void add_what_the_controller_knows(Job live, Job& accounted) {
  if (!live.nodes.empty()) accounted.nodes = std::move(live.nodes);
  accounted.requested.gpus.raise_to(live.requested.gpus);
  add_gpu_shares(live, accounted);
  accounted.memory_is_per_core = live.memory_is_per_core;
  accounted.memory_is_per_gpu = live.memory_is_per_gpu;
  if (!accounted.memory_cores) accounted.memory_cores = live.memory_cores;
  accounted.is_exclusive = live.is_exclusive;
  accounted.is_interactive = live.is_interactive;
  accounted.user = live.user;
  accounted.tasks = live.tasks;
  accounted.layout = live.layout;
  accounted.submit_time = live.submit_time;
  accounted.attempt = live.attempt;
  // The record of a brief job's end can reach the database before that of its start.
  if (!accounted.partition.empty()) return;
  accounted.name = live.name;
  accounted.account = live.account;
  accounted.partition = live.partition;
  accounted.requested = live.requested;
  accounted.cores_asked = live.cores_asked;
}

Job combine(Job live, std::vector<Job> records, const std::string& accounting_problem) {
  const bool recorded = !records.empty() && is_same_user(records.back().user, live.user) &&
                        records.back().state != "REQUEUED" && submitted(records.back()) >= submitted(live);
  const int attempt = live.attempt;
  if (!recorded) {
    attach_history(std::move(records), live);
    live.attempt = attempt;
    live.cpu_seconds = Absent{accounting_problem.empty() ? "Slurm's accounting has no record of it yet"
                                                         : accounting_problem};
    live.accounting_lags = live.has_ended() && live.has_started() && accounting_problem.empty();
    return live;
  }

  Job accounted = latest_attempt(std::move(records));
  add_missed_resize(live, accounted);
  // The records of a job's start and of its end travel apart. Either can bring the final state, but each
  // brings only its own time.
  const bool has_both = accounted.end_time && (accounted.has_started() || !live.has_started());
  // A job stays COMPLETING for as long as its slowest node takes to clean up.
  if (accounted.has_ended() && has_both && (live.has_ended() || live.state == "COMPLETING")) {
    add_what_the_controller_knows(std::move(live), accounted);
    return accounted;
  }
  live.cluster = accounted.cluster;
  live.steps = std::move(accounted.steps);
  live.exceeded_amount = accounted.exceeded_amount;
  live.cpu_seconds = accounted.cpu_seconds;
  live.earlier_attempts = std::move(accounted.earlier_attempts);
  live.earlier_sizes = std::move(accounted.earlier_sizes);
  add_gpu_shares(accounted, live);
  live.notes = std::move(accounted.notes);
  live.accounting_lags = live.has_ended() && live.has_started();
  if (!live.cores_asked) live.cores_asked = accounted.cores_asked;
  if (accounted.memory_cores) live.memory_cores = accounted.memory_cores;
  return live;
}

// A range of unstarted tasks may be stale: it counts only the tasks that have no record of their own.
void count_ranges(std::vector<Job>& jobs) {
  std::set<std::int64_t> taken;
  for (const auto& job : jobs) {
    if (const auto index = parse_integer(id_of(job).part)) taken.insert(*index);
  }
  for (auto& job : jobs) {
    const JobId id = id_of(job);
    auto indices = id.is_range() ? expand_indices(id.part) : std::set<std::int64_t>();
    if (indices.empty()) continue;
    const bool stale =
        std::erase_if(indices, [&](std::int64_t index) { return !taken.insert(index).second; }) > 0;
    job.task_count = static_cast<double>(indices.size());
    if (stale) job.id = id.base + "_[" + compress_numbers({indices.begin(), indices.end()}) + "]";
  }
  std::erase_if(jobs, [](const Job& job) { return job.task_count == 0; });
}

// Keeps the records of the newest job with the id, or of the one that the controller knows.
void drop_older_jobs_with_the_id(Records& records) {
  if (records.accounted.empty()) return;
  const Job& anchor = records.live.empty() ? records.accounted.back() : records.live.front();
  const JobId anchor_id = id_of(anchor);
  const std::string user = anchor.user;
  std::erase_if(records.accounted, [&](const Job& job) {
    const JobId id = id_of(job);
    return !is_same_user(job.user, user) || id.base != anchor_id.base || id.kind != anchor_id.kind;
  });
}

std::vector<Job> join_records(Records records) {
  std::map<std::string, std::vector<Job>> histories;
  for (auto& record : records.accounted) histories[record.id].push_back(std::move(record));

  std::vector<Job> jobs;
  for (auto& live : records.live) {
    auto history = std::move(histories[live.id]);
    histories.erase(live.id);
    jobs.push_back(combine(std::move(live), std::move(history), records.accounting_problem));
  }
  for (auto& [id, history] : histories) {
    Job job = latest_attempt(std::move(history));
    if (!job.has_ended() && records.controller_answered) {
      if (!job.has_started() && !records.live.empty()) continue;  // a range that has since shrunk
      mark_runaway(job);
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

}  // namespace

void mark_runaway(Job& job) {
  job.notes.push_back("Accounting lists the job as " + job.state +
                      ", but the controller does not know it: its end was never recorded.");
  job.state = "UNKNOWN";
  job.elapsed_seconds = Absent{"its end was never recorded"};
}

JobSet merge(const JobId& id, Records records) {
  for (auto* list : {&records.live, &records.accounted}) {
    std::erase_if(*list, [&](const Job& job) { return !is_named_by(id, job); });
  }
  records.accounted = join_resizes(std::move(records.accounted));
  std::ranges::stable_sort(records.accounted, {}, submitted);
  drop_older_jobs_with_the_id(records);

  JobSet set{.id = id.without_step(), .jobs = join_records(std::move(records))};
  std::ranges::stable_sort(set.jobs, {}, [](const Job& job) {
    const JobId own = id_of(job);
    return std::tuple(own.is_range(), parse_integer(own.part));
  });
  count_ranges(set.jobs);
  if (set.jobs.empty()) return set;

  if (id.kind != JobKind::single && !id.is_range()) {
    set.jobs.resize(1);  // the task's own record, else the range that holds it
    set.jobs.front().id = set.id;
    set.jobs.front().task_count = 1;
  } else if (const JobId first = id_of(set.jobs.front()); first.base == id.base) {
    set.id = id.base;
    set.kind = first.kind;
  }
  return set;
}

}  // namespace jobperf::slurm
