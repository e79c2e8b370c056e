#include "scheduler/slurm/sampler_step.hpp"

#include "model/host_list.hpp"
#include "scheduler/slurm/accounting.hpp"
#include "scheduler/slurm/job_id.hpp"

namespace jobperf::slurm {
namespace {

// A step that fails or dies of a signal changes the job's DerivedExitCode, so this one exits 0 even where
// the node cannot run our binary. `sbatch --signal` reaches every step.
std::string launcher_script() {
  return "trap '' HUP USR1 USR2; trap 'exit 0' INT TERM; "
         R"sh(why=$("$0" --version 2>&1) && exec "$0" "$@" "node=$SLURMD_NODENAME"; printf '%s\n' ")sh" +
         std::string(sampler_failure_mark) + R"sh($SLURMD_NODENAME the node cannot run $0 (${why##*: })")sh";
}

}  // namespace

JobScope scope_of(const Job& job) {
  return {.step_cgroup_prefix = "step_",
          .supervisor_name = "slurmstepd",
          .supervisor_title = "slurmstepd: [" + job.raw_id + ".",
          .environment_entry = "SLURM_JOB_ID=" + job.raw_id};
}

Arguments sampler_step(const Job& job, const std::vector<std::string>& nodes, const std::string& executable,
                       double interval_seconds) {
  Arguments arguments{"srun"};
  if (const auto id = parse_job_id(job.id); id && id->kind == JobKind::heterogeneous) {
    arguments.insert(arguments.end(), {"--jobid=" + id->base, "--het-group=" + id->part});
  } else {
    arguments.push_back("--jobid=" + job.raw_id);
  }
  const std::string count = std::to_string(nodes.size());
  arguments.insert(
      arguments.end(),
      {"--overlap", "--nodelist=" + compress_hosts(nodes), "--nodes=" + count, "--ntasks=" + count,
       "--ntasks-per-node=1", "--mem=0", "--gres=none", "--cpu-bind=none", "--mpi=none",
       // One dead sampler or node must not end the others, whatever the site's defaults.
       "--kill-on-bad-exit=0", "--wait=0", "--no-kill",
       // Without --unbuffered, which tears lines from different nodes.
       "--label", "--quiet", "--immediate=15", "--export=ALL", "--chdir=/",
       "--job-name=" + std::string(sampler_step_name), "/bin/sh", "-c", launcher_script(), executable});

  SamplerOptions options{.interval_seconds = interval_seconds, .scope = scope_of(job)};
  options.scope.sampler_has_own_step = true;
  const auto sampler_arguments = to_arguments(options);
  arguments.insert(arguments.end(), sampler_arguments.begin(), sampler_arguments.end());
  return arguments;
}

}  // namespace jobperf::slurm
