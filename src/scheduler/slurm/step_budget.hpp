#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "scheduler/slurm/step_rules.hpp"

// A job can start only MaxStepCount steps in its life, and its owner only so many requests a second. jobperf
// keeps to a small part of each.
namespace jobperf::slurm {

// How many of a job's step numbers are used up.
struct StepCount {
  double all = 0;
  double ours = 0;  // samplers and attached sessions
};

// From sacct's table, by raw job id, for the last attempts. A job whose steps it does not list is left out.
std::map<std::string, StepCount> count_steps(std::string_view sacct_text);

// Where accounting lists no steps, jobperf counts its own in a file on this machine.
double remembered_steps(const std::string& job_key);
void remember_steps(const std::string& job_key, size_t count);

// Each is empty if another step may start. A session is asked for by hand, so only the job's own need stops
// it.
std::string why_no_sampler_step(const StepCount& count, const StepRules& rules);
std::string why_no_session_step(const StepCount& count, const StepRules& rules);
double sampler_steps_left(const StepCount& count, const StepRules& rules);

// Lets one jobperf's srun commands take a third of what the controller allows their user.
class RequestBudget {
 public:
  double steps_left(const std::optional<RateLimit>& limit, double now);
  void spend(size_t steps) { spent_steps_ += static_cast<double>(steps); }

 private:
  double spent_steps_ = 0;
  double time_ = 0;
};

}  // namespace jobperf::slurm
