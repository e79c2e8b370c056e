#pragma once

#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/sampler_options.hpp"
#include "scheduler/slurm/client.hpp"
#include "scheduler/slurm/step_rules.hpp"

namespace jobperf::slurm {

// Before this release, --overlap shares only CPUs, so a sampler's step could hold back the job's own.
inline constexpr int first_release_with_full_overlap = 2205;

JobScope scope_of(const Job& job, const std::string& node);

// Whether a process with that /proc/PID/cgroup is in a step of another job than this one.
bool is_in_another_job(std::string_view cgroups, const std::string& raw_id, const std::string& sluid);

// Whether our steps in that job are those of --external-launcher, and not only of --overlap.
bool is_launcher_step(const Job& job, const StepRules& rules);

// The nodes, in groups for which one step can ask for all of the job's GPUs.
std::vector<std::vector<std::string>> sampler_step_groups(const Job& job,
                                                          const std::vector<std::string>& nodes);

// The srun command that starts one sampler on each node of a group without taking anything from the job.
Arguments sampler_step(const Job& job, const std::vector<std::string>& nodes, const std::string& executable,
                       const Sampling& sampling, const StepRules& rules);

// The same for a user's program, with all that the job has on that node.
Arguments session_step(const Job& job, const Session& session, const StepRules& rules);

}  // namespace jobperf::slurm
