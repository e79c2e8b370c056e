#include "scheduler/scheduler.hpp"

#include "model/error.hpp"
#include "os/system.hpp"
#include "scheduler/pbs/pbs.hpp"
#include "scheduler/slurm/slurm.hpp"

namespace jobperf {

std::unique_ptr<Scheduler> detect_scheduler(const SchedulerOptions& options) {
  const bool has_slurm = os::find_program("scontrol") || os::find_program("sacct");
  if (options.engine == "slurm" && !has_slurm)
    throw Error("Slurm's commands are not in your PATH; add them, perhaps with 'module load slurm'.");
  if (options.engine == "slurm" || (options.engine == "auto" && has_slurm && !pbs::Pbs::encloses_us()))
    return std::make_unique<slurm::Slurm>(options);

  auto scheduler = std::make_unique<pbs::Pbs>(options);
  if (scheduler->has_commands() || pbs::Pbs::encloses_us()) return scheduler;
  if (options.engine == "pbs")
    throw Error("PBS's qstat is not in your PATH; add it, perhaps with 'module load pbs'.");
  return nullptr;
}

std::unique_ptr<Scheduler> require_scheduler(const SchedulerOptions& options) {
  if (auto scheduler = detect_scheduler(options)) return scheduler;
  throw_no_scheduler();
}

// Under OOMKillStep, Slurm ends a whole step if one of its processes is killed, so our death would be the
// script's.
void give_way_to_the_job() {
  if (os::environment_variable("SLURM_OOM_KILL_STEP") != "1") os::volunteer_for_oom_kill();
}

void throw_not_yours(const Job& job) {
  throw Error("Job " + job.id + " belongs to " + job.user + "; only its owner can attach to it.");
}

void throw_no_scheduler() {
  throw Error(
      "No scheduler's commands are in your PATH; to measure a command here, use 'jobperf run -- COMMAND'.");
}

}  // namespace jobperf
