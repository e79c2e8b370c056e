#include "scheduler/scheduler.hpp"

#include "model/error.hpp"
#include "os/system.hpp"
#include "scheduler/slurm/slurm.hpp"

namespace jobperf {

std::unique_ptr<Scheduler> detect_scheduler(const SchedulerOptions& options) {
  if (options.engine == "pbs") {
    throw Error("This version cannot read PBS jobs; 'jobperf run -- COMMAND' works inside them.");
  }
  if (os::find_program("scontrol") || os::find_program("sacct"))
    return std::make_unique<slurm::Slurm>(options);
  if (options.engine == "slurm") {
    throw Error("Slurm's commands are not in your PATH; add them, perhaps with 'module load slurm'.");
  }
  return nullptr;
}

std::unique_ptr<Scheduler> require_scheduler(const SchedulerOptions& options) {
  if (auto scheduler = detect_scheduler(options)) return scheduler;
  throw Error(
      "No scheduler's commands are in your PATH; to measure a command here, use 'jobperf run -- COMMAND'.");
}

}  // namespace jobperf
