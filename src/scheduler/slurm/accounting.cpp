#include "scheduler/slurm/accounting.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>

#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/slurm/controller.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/job_id.hpp"
#include "scheduler/slurm/jobstats.hpp"
#include "scheduler/slurm/table.hpp"

namespace jobperf::slurm {
namespace {

constexpr const char* no_usage = "Slurm's accounting recorded no usage";

std::optional<double> positive(std::optional<double> value) {
  return value > 0 ? value : std::nullopt;
}

// Before 21.08, ReqMem ends in c (for each CPU) or n (for each node).
std::optional<double> requested_memory(std::string_view text, const Resources& requested) {
  double count = 1;
  if (text.ends_with('c') || text.ends_with('n')) {
    count = (text.ends_with('c') ? requested.cores : requested.nodes).value_or(0);
    text.remove_suffix(1);
  }
  return positive(parse_size(text, mib).value_or(0) * count);
}

void read_request(const Row& row, Job& job) {
  Resources& requested = job.requested;
  const auto tres = row["AllocTRES"].empty() ? row["ReqTRES"] : row["AllocTRES"];
  requested = parse_resources(tres);
  read_gpu_shares(tres, 1, job);
  if (const auto cores = positive(parse_number(row["AllocCPUS"]))) requested.cores = *cores;
  if (const auto nodes = positive(parse_size(row["NNodes"]))) requested.nodes = *nodes;
  if (!requested.memory_bytes) {
    requested.memory_bytes = {requested_memory(row["ReqMem"], requested), "no explicit amount"};
  }
  requested.walltime_seconds = parse_time_limit(row["Timelimit"]);
  job.cores_asked = {positive(parse_number(row["ReqCPUS"])), not_told};
  read_typed_request(row["ReqTRES"], job);
  job.memory_is_per_core = row["ReqMem"].ends_with('c');
}

Job read_job(const Row& row, const JobId& id, NodeLists& node_lists) {
  Job job;
  job.engine = "slurm";
  job.id = id.without_step();
  job.raw_id = row["JobIDRaw"].empty() ? job.id : row["JobIDRaw"];
  job.cluster = row["Cluster"];
  job.name = row["JobName"];
  job.comment = row["Comment"];
  job.user = row["User"];
  job.uid = parse_integer(row["UID"]);
  job.group = row["Group"];
  job.account = row["Account"];
  job.partition = row["Partition"];
  auto state = row["State"];
  job.state = take_until(state, ' ');
  if (state.starts_with("by ")) job.reason = "by uid " + std::string(state.substr(3));

  read_request(row, job);
  job.nodes = parse_nodes(row["NodeList"], job.requested, node_lists);
  job.submit_time = parse_time(row["Submit"]);
  job.end_time = parse_time(row["End"]);
  // Older releases give a job that never ran its end as its start.
  if (row["NodeList"] != "None assigned") job.start_time = parse_time(row["Start"]);
  job.elapsed_seconds = {parse_duration(row["Elapsed"]), not_told};
  job.cpu_seconds = {positive(parse_duration(row["TotalCPU"])), no_usage};
  read_exit_status(row["ExitCode"], job);
  job.jobstats = parse_jobstats(row["AdminComment"]);
  return job;
}

Step named_step(const JobId& id) {
  Step step;
  step.id = id.step;
  step.spans_job = id.step == "batch" || id.step == "extern" || id.step == "interactive";
  return step;
}

// For an ended step the total is the sum of its tasks' peaks; for a running one, of their present use.
void read_usage(const Row& row, const std::string& why_absent, Step& step) {
  const auto total = row["TRESUsageInTot"];
  const auto memory = [](std::string_view tres) { return parse_size(tres_value(tres, "mem")); };
  step.tasks = positive(parse_number(row["NTasks"])).value_or(1);

  // TotalCPU misses what a signal killed, and the TRES figure what ran after the last poll.
  step.cpu_seconds = {positive(parse_duration(row["TotalCPU"])), why_absent};
  step.cpu_seconds.raise_to({parse_duration(tres_value(total, "cpu")), why_absent});

  auto largest = positive(memory(row["TRESUsageInMax"]));
  if (!largest) largest = positive(parse_size(row["MaxRSS"]));
  auto sum = positive(memory(total));
  step.has_unread_tasks = step.tasks > 1 && memory(row["TRESUsageInMin"]) == 0;
  if (largest) sum = !sum || step.has_unread_tasks ? *largest * step.tasks : std::max(*sum, *largest);
  step.largest_task_bytes = {largest, why_absent};
  step.memory_peak_bytes = {sum, why_absent};
  step.read_bytes = {parse_size(tres_value(total, "fs/disk")), why_absent};
  step.written_bytes = {parse_size(tres_value(row["TRESUsageOutTot"], "fs/disk")), why_absent};
  // A step that ends before the second poll has only the zeros of the first, from before its program ran.
  if (memory(total) == 0 && step.read_bytes.value_or(0) == 0)
    step.read_bytes = step.written_bytes = Absent{why_absent};

  // Slurm records zeros also where it cannot measure GPUs, and a process that uses one always holds memory.
  if (const auto gpu_memory = positive(parse_size(tres_value(total, "gres/gpumem")))) {
    step.gpu_memory_peak_bytes = *gpu_memory;
    step.gpu_utilization_peak_percent = {parse_size(tres_value(total, "gres/gpuutil")), why_absent};
  }
}

// salloc calls its job "interactive", and srun names its job and its step alike.
bool shows_that_it_has_no_script(const Job& job) {
  const auto has = [&](const char* id) { return std::ranges::count(job.steps, id, &Step::id) > 0; };
  if (job.steps.empty() || has("batch") || !job.has_ended()) return false;
  return has("extern") || has("interactive") || job.name == "interactive" ||
         (!job.name.empty() && job.steps.front().name == job.name);
}

Step read_step(const Row& row, const JobId& id, NodeLists& node_lists) {
  Step step = named_step(id);
  step.name = row["JobName"];
  auto state = row["State"];
  step.state = take_until(state, ' ');
  step.nodes = node_lists.shared(row["NodeList"]);
  step.cores = {positive(parse_number(row["AllocCPUS"])), not_told};
  step.start_time = parse_time(row["Start"]);
  step.end_time = parse_time(row["End"]);
  read_usage(row, step.state == "RUNNING" ? "Slurm accounts a step only when it ends" : no_usage, step);
  return step;
}

// What a step had on each of its nodes, if its srun named that. Otherwise a step has all of the job's memory
// there, or that of its own CPUs or GPUs, and a larger request gives it more.
std::optional<double> own_memory_limit(const Row& row, const Step& step, const Job& job) {
  constexpr double rounding = 0.01;
  const Resources own = parse_resources(row["AllocTRES"]);
  const Resources& all = job.requested;
  const double share = ratio(own.memory_bytes, all.memory_bytes).value_or(0);
  const double node_share = ratio(step.node_count(), all.nodes).value_or(0);
  if (step.spans_job || share <= 0 || share >= node_share * (1 - rounding)) return std::nullopt;
  const auto follows = [&](const Figure& part, const Figure& whole) {
    return std::abs(ratio(part, whole).value_or(0) - share) <= share * rounding;
  };
  if (follows(own.gpus, all.gpus) || follows(step.cores, all.cores)) return std::nullopt;
  // Slurm may count fewer CPUs for memory than the hardware threads that it allocates.
  const bool is_narrow = ratio(step.cores, all.cores).value_or(0) < node_share;
  if (is_narrow && (follows(ratio(step.cores, 2), all.cores) || follows(step.cores, job.memory_cores) ||
                    follows(step.tasks, job.memory_cores)))
    return std::nullopt;
  return *own.memory_bytes / step.node_count();
}

// The job's exceeded amount is that of its killed steps, if each of them had a limit of its own.
void read_limit_of_killed_step(const Row& row, const Step& step, Job& job) {
  const auto limit = own_memory_limit(row, step, job);
  if (!limit) {
    job.exceeded_amount = {};
  } else if (job.exceeded_amount || std::ranges::count(job.steps, step.state, &Step::state) == 0) {
    job.exceeded_amount.raise_to(*limit);
  }
}

}  // namespace

std::vector<std::string> sacct_question(const std::vector<std::string>& selection, Group group) {
  constexpr std::string_view group_field = "Group,";
  std::string fields(sacct_fields);
  if (group == Group::left_out) fields.erase(fields.find(group_field), group_field.size());
  std::vector<std::string> question{"sacct", "--parsable", "--noconvert",
                                    std::string("--delimiter=") + sacct_delimiter, "--format=" + fields};
  question.insert(question.end(), selection.begin(), selection.end());
  return question;
}

std::vector<Job> parse_sacct(std::string_view text, char delimiter) {
  std::vector<Job> jobs;
  NodeLists node_lists;
  read_table(text, delimiter, [&](const Row& row) {
    const auto id = parse_job_id(row["JobID"]);
    if (!id) return;
    if (id->step.empty()) {
      jobs.push_back(read_job(row, *id, node_lists));
      return;
    }
    if (jobs.empty() || jobs.back().id != id->without_step()) return;
    Job& job = jobs.back();
    Step step = read_step(row, *id, node_lists);
    if (step.name == sampler_step_name) {
      const double rest = job.cpu_seconds.value_or(0) - step.cpu_seconds.value_or(0);
      job.cpu_seconds = {rest > 0.01 ? std::optional(rest) : std::nullopt, no_usage};
    } else {
      if (step.state == "OUT_OF_MEMORY") read_limit_of_killed_step(row, step, job);
      job.steps.push_back(std::move(step));
    }
  });
  for (auto& job : jobs) job.is_interactive = !contains(job.id, "+") && shows_that_it_has_no_script(job);
  return jobs;
}

void add_sstat(std::string_view text, std::string_view listed_steps, Job& job) {
  std::map<std::string, std::string_view> names;
  for (const auto line : split(listed_steps, '\n')) {
    constexpr std::string_view label = " Name=";
    const size_t at = line.find(label);
    const auto id = parse_job_id(scontrol_value(line, "StepId"));
    if (!id || at == std::string_view::npos) continue;
    const auto rest = line.substr(at + label.size());
    names[id->step] = rest.substr(0, rest.rfind(" Network="));
  }
  std::map<std::string, size_t> places;
  for (size_t place = 0; place < job.steps.size(); ++place) places.emplace(job.steps[place].id, place);
  NodeLists node_lists;
  bool gathers_usage = false;
  std::optional<size_t> empty_step;
  read_table(text, '|', [&](const Row& row) {
    const auto id = parse_job_id(row["JobID"]);
    if (!id || id->step.empty() || names[id->step] == sampler_step_name) return;
    const auto [place, is_new] = places.emplace(id->step, job.steps.size());
    Step& step = is_new ? job.steps.emplace_back(named_step(*id)) : job.steps[place->second];
    if (is_new) {
      step.name = names[id->step];
      step.state = "RUNNING";
      step.nodes = node_lists.shared(row["Nodelist"]);
    }
    if (!step.end_time) read_usage(row, "Slurm gathers no usage of running steps here", step);
    gathers_usage = gathers_usage || (!step.end_time && step.cpu_seconds);
    if (step.id == "extern" && !step.cpu_seconds) empty_step = place->second;
  });
  // From 25.05 that step has no process unless it has adopted one, and then no figures.
  if (empty_step && gathers_usage) job.steps[*empty_step].cpu_seconds = 0;
}

}  // namespace jobperf::slurm
