#include "scheduler/cancellation.hpp"

#include "model/error.hpp"
#include "model/text.hpp"
#include "scheduler/pbs/client.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf {

void cancel_job(const Job& job, const SchedulerOptions& options) {
  // The raw id of an array's last task would name the whole array. With the filters, Slurm itself spares a
  // job that is no longer that user's running one.
  const os::Captured answer =
      job.engine == "pbs" ? pbs::Client(options).ask({"qdel", job.id})
                          : os::capture({slurm::Client(options).command(
                                            {"scancel", "--user=" + job.user, "--state=RUNNING", job.id})},
                                        options.timeout_seconds)
                                .front();
  // scancel exits 0 after some refusals.
  if (answer.succeeded() && !contains(answer.errors, "error")) return;
  throw Error("Job " + job.id + " could not be cancelled: " +
              (answer.status ? std::string(last_line(answer.errors)) : "the scheduler did not answer") + ".");
}

}  // namespace jobperf
