#include <algorithm>
#include <memory>
#include <utility>

#include "model/units.hpp"
#include "simulation/observers.hpp"

namespace jobperf::simulation {
namespace {

void mark(Sight::Seconds& seen, size_t node, int start, int end) {
  std::fill(seen[node].begin() + start, seen[node].begin() + end, true);
}

// Each task is polled from its start on, so one that is shorter than the interval is never read.
void account_task(const Observation& at, size_t node, const Task& task, Step& step) {
  Figure peak;
  double read_bytes = 0;
  for (int second = 1; second <= std::ssize(task.seconds); ++second) {
    const Use& use = task.at(task.start + second - 1);
    step.cpu_seconds.add(use.cores);
    read_bytes += use.read_bytes;
    if (second % at.cluster.poll_seconds != 0) continue;
    peak.raise_to(use.memory_bytes);
    step.read_bytes.add(std::exchange(read_bytes, 0));
  }
  step.memory_peak_bytes.add(peak);
  step.largest_task_bytes.raise_to(peak);
  mark(at.sight.cpu, node, task.start, task.end());
  if (peak) mark(at.sight.memory, node, task.start, task.end());
}

std::optional<Step> accounted_step(const Observation& at, int number) {
  const TrueRun& run = at.run;
  const Absent unknown{"accounting recorded no usage"};
  Step step{.id = number == script_step ? "batch" : std::to_string(number),
            .state = "COMPLETED",
            .tasks = 0,
            .spans_job = number == script_step,
            .cpu_seconds = unknown,
            .memory_peak_bytes = unknown,
            .largest_task_bytes = unknown,
            .read_bytes = unknown,
            .written_bytes = unknown};
  std::vector<std::string> names;
  for (size_t node = 0; node < run.nodes.size(); ++node) {
    const auto task = std::ranges::find(run.nodes[node].tasks, number, &Task::step);
    if (task == run.nodes[node].tasks.end()) continue;
    names.push_back(run.nodes[node].name);
    ++step.tasks;
    step.start_time = run.start_time + task->start;
    const bool is_cut = task->end() == run.seconds && run.state != "COMPLETED";
    if (is_cut) step.state = run.state == "RUNNING" ? "RUNNING" : "CANCELLED";
    if (step.state != "RUNNING") step.end_time = run.start_time + task->end();
    // It is the first node that fails, and takes its figures with it.
    const bool is_lost = is_cut && run.state == "NODE_FAIL" && node == 0;
    if (step.state != "RUNNING" && !is_lost) account_task(at, node, *task, step);
  }
  if (names.empty()) return std::nullopt;
  step.nodes = std::make_shared<std::vector<std::string>>(std::move(names));
  return step;
}

// It reads the cgroups every 30 s, and a last time at the end.
void add_jobstats(const Observation& at, Job& job) {
  for (size_t index = 0; index < at.run.nodes.size(); ++index) {
    const TrueNode& node = at.run.nodes[index];
    JobstatsNode& summary =
        job.jobstats.emplace_back(JobstatsNode{{node.name}, at.run.total(&Use::cores, index), 0});
    for (int time = 0; time < node.held_until; time += 30)
      summary.memory_peak_bytes.raise_to(node.at(time).memory_bytes);
    if (at.run.has_gpus)
      summary.gpus = {{"0", at.run.total(&Use::gpu_percent, index) / node.held_until,
                       node.at(0).gpu_percent * gib / 2, 80 * gib}};
    for (auto* seen : {&at.sight.cpu, &at.sight.memory, &at.sight.gpu})
      mark(*seen, index, 0, node.held_until);
  }
}

}  // namespace

Sight::Sight(const TrueRun& run)
    : cpu(run.nodes.size(), std::vector<bool>(static_cast<size_t>(run.seconds))), memory(cpu), gpu(cpu) {}

Job scheduled_job(const Observation& at, int attempt) {
  const TrueRun& run = at.run;
  const auto resources = [&](size_t nodes) {
    const auto count = static_cast<double>(nodes);
    return Resources{count, 16 * count, node_limit_bytes * count, run.has_gpus ? count : 0, 3600};
  };
  Job job{.id = "7",
          .raw_id = "7",
          .cluster = "lab",
          .engine = "slurm",
          .user = "alice",
          .state = run.state,
          .attempt = attempt,
          .submit_time = run.start_time,
          .start_time = run.start_time,
          .elapsed_seconds = run.seconds,
          .observed_time = run.start_time + run.seconds};
  if (run.state != "RUNNING") job.end_time = run.start_time + run.seconds;
  for (const auto& node : run.nodes)
    job.nodes.push_back({node.name, 16, node_limit_bytes, run.has_gpus ? 1 : 0});
  if (run.nodes.back().held_until < run.seconds) {
    job.earlier_sizes = {
        {run.start_time + run.nodes.back().held_until, resources(job.nodes.size()), job.nodes}};
    job.nodes.pop_back();
  }
  job.requested = resources(job.nodes.size());
  job.cpu_seconds = Absent{"this cluster keeps no accounting"};
  if (!at.dice.one_in(4)) {
    job.accounting_counts_cache = false;
    job.accounting_poll_seconds = at.cluster.poll_seconds;
    job.memory_limit_is_enforced = job.accounting_counts_pages_once = at.cluster.has_cgroups;
  }
  if (!at.cluster.has_accounting) return job;
  for (int number = script_step; number < run.steps; ++number) {
    if (auto step = accounted_step(at, number)) job.steps.push_back(std::move(*step));
  }
  if (at.cluster.keeps_cgroups) {
    job.steps.push_back({.id = "extern",
                         .state = "COMPLETED",
                         .nodes = std::make_shared<std::vector<std::string>>(job.node_names()),
                         .spans_job = true,
                         .start_time = job.start_time,
                         .end_time = job.end_time});
  }
  at.sight.has_exact_cpu = job.has_ended() && run.state != "NODE_FAIL";
  if (job.has_ended() && run.state != "NODE_FAIL" && at.dice.one_in(8)) add_jobstats(at, job);
  return job;
}

}  // namespace jobperf::simulation
