#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"
#include "scheduler/slurm/job_id.hpp"

namespace jobperf::slurm {

// What the controller and accounting said about one id.
struct Records {
  std::vector<Job> live;       // from the controller, which wins for jobs that have not ended
  std::vector<Job> accounted;  // every record with that id, also those of older jobs that had it
  bool controller_answered = true;
  std::string accounting_problem;  // why there are no accounted records, if it did not answer
};

// For a job that accounting lists as active and the controller does not know.
void mark_runaway(Job& job);

// The jobs that the id names; none if it is unknown.
JobSet merge(const JobId& id, Records records);

}  // namespace jobperf::slurm
