#include "scheduler/slurm/sampler_step.hpp"

#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "os/system.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/job_id.hpp"

namespace jobperf::slurm {
namespace {

// A step that fails or dies of a signal changes the job's DerivedExitCode, so this one exits 0 even where
// the node cannot run our binary. `sbatch --signal` reaches every step. If memory runs out, the kernel is to
// pick this process, and not one of the job's.
std::string launcher_script(bool counts_gpus) {
  const std::string gpus = counts_gpus ? " ${SLURM_GPUS_ON_NODE:+gpus=1 gpu-count=$SLURM_GPUS_ON_NODE}" : "";
  return "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; trap '' HUP USR1 USR2; trap 'exit 0' INT "
         "TERM; "
         R"sh(why=$("$0" --version 2>&1) && exec "$0" "$@" "node=$SLURMD_NODENAME")sh" +
         gpus + R"sh(; printf '%s\n' ")sh" + std::string(sampler_failure_mark) +
         R"sh($SLURMD_NODENAME the node cannot run $0 (${why##*: })")sh";
}

int gpus_on(const Job& job, const std::string& node) {
  const auto allocation = std::ranges::find(job.nodes, node, &NodeAllocation::name);
  return allocation == job.nodes.end() ? 0 : allocation->gpus;
}

// Without this option, a step misses the GPUs of a job that used --gpus or --gpus-per-task. Shards are
// inherited. A step of several nodes can have only as many on each as the job has on its poorest.
Arguments gpu_option(const Job& job, const std::vector<std::string>& nodes, const StepRules& rules) {
  const int count = nodes.size() == 1 ? gpus_on(job, nodes.front())
                                      : std::ranges::min(job.nodes, {}, &NodeAllocation::gpus).gpus;
  if (job.shares_gpus) return {};
  if (count == 0 || rules.sets_gpu_clocks) return {"--gres=none"};
  return {(nodes.size() == 1 ? "--gpus=" : "--gpus-per-node=") + std::to_string(count)};
}

Arguments overlapping_step(const Job& job, const std::vector<std::string>& nodes, const StepRules& rules) {
  Arguments arguments{"srun"};
  if (const auto id = parse_job_id(job.id); id && id->kind == JobKind::heterogeneous) {
    arguments.insert(arguments.end(), {"--jobid=" + id->base, "--het-group=" + id->part});
  } else {
    arguments.push_back("--jobid=" + job.raw_id);
  }
  const Arguments share =
      is_launcher_step(job, rules) ? Arguments{"--external-launcher"} : gpu_option(job, nodes, rules);
  arguments.insert(arguments.end(), share.begin(), share.end());
  const std::string count = std::to_string(nodes.size());
  arguments.insert(arguments.end(), {"--overlap", "--nodelist=" + compress_hosts(nodes), "--nodes=" + count,
                                     "--ntasks=" + count, "--ntasks-per-node=1", "--mem=0", "--cpu-bind=none",
                                     "--mpi=none", "--quiet", "--immediate=15", "--export=ALL"});
  // Under MpiParams=ports, every step reserves some of the job's few ports, whatever --mpi says.
  arguments.emplace_back("--resv-ports=0");
  if (rules.has_network_slots) arguments.emplace_back("--network=no_vni");
  return arguments;
}

}  // namespace

// From 24.05, an srun that names no number of tasks waits for nodes without steps, overlapping ones too. A
// launcher's step does not count, but it cannot decline a network slot.
bool is_launcher_step(const Job& job, const StepRules& rules) {
  const bool names_its_tasks = job.tasks.value_or(0) > static_cast<double>(job.nodes.size());
  const bool is_better_without_slot = rules.has_network_slots && job.nodes.size() > 1 && names_its_tasks;
  return rules.has_launcher_steps && !is_better_without_slot;
}

// From 26.05, cgroup v2 names a job by its SLUID, unless the site sets CgroupJobIdPaths.
bool is_in_another_job(std::string_view cgroups, const std::string& raw_id, const std::string& sluid) {
  if (contains(cgroups, "/job_")) return !contains(cgroups, "/job_" + raw_id + "/");
  return !sluid.empty() && contains(cgroups, "/step_") && !contains(cgroups, "/" + sluid + "/");
}

JobScope scope_of(const Job& job, const std::string& node) {
  GpuScope gpus{.count = gpus_on(job, node), .index_variable = "SLURM_JOB_GPUS"};
  if (gpus.count > 0) gpus.use = GpuUse::allocated;
  if (job.shares_gpus) gpus = {.use = GpuUse::shared};
  return {.step_cgroup_prefix = "step_",
          .lasting_steps = {"extern", "batch"},
          .supervisor_name = "slurmstepd",
          .supervisor_cgroup = "slurm",
          .supervisor_title = "slurmstepd: [" + job.raw_id + ".",
          .step_variable = "SLURM_STEP_ID",
          .script_step = "batch",
          .environment_entry = "SLURM_JOB_ID=" + job.raw_id,
          .gpus = gpus};
}

std::vector<std::vector<std::string>> sampler_step_groups(const Job& job,
                                                          const std::vector<std::string>& nodes) {
  // Where the counts differ, Slurm refuses --gpus-per-node even for those nodes that have that many.
  const auto like_first = [&](const NodeAllocation& node) { return node.gpus == job.nodes.front().gpus; };
  if (std::ranges::all_of(job.nodes, like_first)) return {nodes};
  std::vector<std::vector<std::string>> groups;
  groups.reserve(nodes.size());
  for (const auto& node : nodes) groups.push_back({node});
  return groups;
}

Arguments sampler_step(const Job& job, const std::vector<std::string>& nodes, const std::string& executable,
                       const Sampling& sampling, const StepRules& rules) {
  const auto differs = [&](const NodeAllocation& node) { return node.gpus != job.nodes.front().gpus; };
  const bool has_uneven_gpus = nodes.size() > 1 && std::ranges::any_of(job.nodes, differs);
  Arguments arguments = overlapping_step(job, nodes, rules);
  arguments.insert(arguments.end(),
                   {// One dead sampler or node must not end the others, whatever the site's defaults.
                    "--kill-on-bad-exit=0", "--wait=0", "--no-kill",
                    // Without --unbuffered, which tears lines from different nodes.
                    "--label", "--chdir=/", "--job-name=" + std::string(sampler_step_name), "/bin/sh", "-c",
                    launcher_script(has_uneven_gpus), executable});

  SamplerOptions options{.sampling = sampling, .scope = scope_of(job, nodes.front())};
  if (has_uneven_gpus) options.scope.gpus = {};  // each node learns its own from Slurm
  options.scope.gpus.index_variable = "SLURM_STEP_GPUS";
  options.scope.sampler_has_own_step = true;
  const auto sampler_arguments = to_arguments(options);
  arguments.insert(arguments.end(), sampler_arguments.begin(), sampler_arguments.end());
  return arguments;
}

Arguments session_step(const Job& job, const Session& session, const StepRules& rules) {
  Arguments arguments = overlapping_step(job, {session.node}, rules);
  arguments.insert(arguments.end(), {"--whole", "--job-name=" + std::string(session_step_name),
                                     session.has_terminal ? "--pty" : "--disable-status", "--"});
  // A node that cannot run our binary still gets the program.
  arguments.insert(arguments.end(), {"/bin/sh", "-c", R"(test -x "$0" && exec "$0" "$@"; shift 4; exec "$@")",
                                     os::own_executable(), std::string(enter_command_name),
                                     "SLURM_JOB_ID=" + job.raw_id, "SLURM_ARRAY_", "."});
  arguments.insert(arguments.end(), session.program.begin(), session.program.end());
  return arguments;
}

}  // namespace jobperf::slurm
