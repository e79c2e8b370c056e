// The part of Slurm that decides which steps jobperf may start in a job.

#include <algorithm>
#include <filesystem>

#include "model/error.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/system.hpp"
#include "scheduler/slurm/diagnosis.hpp"
#include "scheduler/slurm/full_nodes.hpp"
#include "scheduler/slurm/sampler_step.hpp"
#include "scheduler/slurm/slurm.hpp"

namespace jobperf::slurm {
namespace {

bool holds_whole_gpus(const Job& job) {
  return !job.shares_gpus && std::ranges::any_of(job.nodes, [](const auto& node) { return node.gpus > 0; });
}

}  // namespace

// The node of the job on which this process runs as part of it; empty from anywhere else.
std::string Slurm::own_node(const Job& job) const {
  if (!client_.cluster().empty() || os::environment_variable("SLURM_JOB_ID") != job.raw_id) return "";
  // A step may see only some of the job's GPUs. From 26.05 the script has a step id too, which is -5.
  const std::string step = os::environment_variable("SLURM_STEP_ID");
  if (job.requested.gpus.value_or(0) > 0 && !step.empty() && step != "-5") return "";
  // salloc inside another job, or a step of another component, has the variables but not the cgroup.
  if (is_in_another_job(os::read_file("/proc/self/cgroup").value_or(""), job.raw_id, own_sluid_)) return "";
  return os::environment_variable("SLURMD_NODENAME");
}

StepRules Slurm::read_step_rules() {
  std::filesystem::path gres_conf = os::environment_variable("SLURM_CONF");
  if (gres_conf.empty() || !client_.cluster().empty()) gres_conf = client_.config("SLURM_CONF");
  return step_rules(client_.config(), read_settings_file(gres_conf.replace_filename("gres.conf")),
                    client_.version());
}

StepCount Slurm::step_count(const Job& job, const StepRules& rules) const {
  if (const auto known = step_counts_.find(job.raw_id); known != step_counts_.end()) return known->second;
  const double ours = remembered_steps(job.key());
  const double half = rules.max_step_count / 2;
  return {host_job_has_many_steps_ && has_step(job.raw_id, half) ? half : ours, ours};
}

void Slurm::count_new_steps(const Job& job, size_t count) {
  requests_.spend(count);
  if (!step_counts_.contains(job.raw_id)) remember_steps(job.key(), count);
}

// This can miss a full node. The sampler then finds out itself, and leaves.
void Slurm::leave_out_full_nodes(const Job& job, std::vector<std::string>& nodes, SamplerPlan& plan) {
  const bool has_just_begun = job.elapsed_seconds.value_or(0) < 2 && !host_job_.empty();
  if (has_just_begun || !enforces_memory_limit(client_.config(), job.requested) || !is_local_cluster())
    return;
  const auto full = full_nodes(job, client_.ask_briefly(present_memory_question(job)).output,
                               accounting_counts_cache(client_));
  if (std::erase_if(nodes, [&](const std::string& node) { return full.contains(node); }) > 0)
    plan.obstacle = no_room_for_a_sampler;
}

void Slurm::plan_sampler_steps(const Job& job, std::vector<std::string> nodes, const Sampling& sampling,
                               SamplerPlan& plan) {
  constexpr double most_sruns_inside = 3;  // each takes 2 MiB of the job's memory
  plan.obstacle = sampler_step_obstacle(client_);
  if (!plan.obstacle.empty()) return;
  const StepRules rules = read_step_rules();
  const StepCount count = step_count(job, rules);
  plan.obstacle = why_no_sampler_step(count, rules);
  if (!plan.obstacle.empty()) return;
  double most_steps =
      std::min(sampler_steps_left(count, rules), requests_.steps_left(rules.rate_limit, os::now()));
  if (!host_job_.empty()) most_steps = std::min(most_steps, most_sruns_inside);
  if (most_steps < 1) {
    plan.obstacle =
        "Slurm limits your requests (rl_enable), and your jobs need them; a watch tries again later";
    return;
  }
  leave_out_full_nodes(job, nodes, plan);
  if (nodes.empty()) return;

  auto groups = sampler_step_groups(job, nodes);
  if (is_launcher_step(job, rules)) {
    groups = {nodes};
  } else {
    if (static_cast<double>(groups.size()) > most_steps) {
      groups = {nodes};
      plan.caveat =
          "The job's nodes have different numbers of GPUs, and a step for each node would take too much from "
          "it, so some GPUs may not be seen.";
    }
    if (rules.sets_gpu_clocks && holds_whole_gpus(job)) {
      plan.caveat =
          "jobperf's step holds no GPUs, because Slurm would change their clocks (GpuFreqDef), so it may not "
          "see them. With 'jobperf submit', those of the first node are always seen.";
    }
  }
  for (const auto& group : groups) {
    plan.launches.push_back(
        {client_.command(sampler_step(job, group, os::own_executable(), sampling, rules)), group});
  }
  count_new_steps(job, groups.size());
}

SamplerPlan Slurm::plan_samplers(const Job& job, const std::vector<std::string>& nodes,
                                 const Sampling& sampling) {
  if (!is_ours(job)) return {.obstacle = "the job belongs to " + job.user};
  SamplerPlan plan;
  std::vector<std::string> elsewhere = nodes;
  if (const std::string here = own_node(job); std::erase(elsewhere, here) > 0) {
    Arguments arguments = to_arguments({here, sampling, scope_of(job, here)});
    arguments.insert(arguments.begin(), os::own_executable());
    plan.launches.push_back({{arguments, os::environment()}, {here}});
  }
  if (!elsewhere.empty()) plan_sampler_steps(job, std::move(elsewhere), sampling, plan);
  return plan;
}

os::Command Slurm::plan_session(const Job& job, const Session& session) {
  if (!is_ours(job)) throw_not_yours(job);
  StepRules rules = read_step_rules();
  std::string obstacle = sampler_step_obstacle(client_);
  if (obstacle.empty()) obstacle = why_no_session_step(step_count(job, rules), rules);
  if (!obstacle.empty())
    throw Error("No session can start, as " + obstacle + "; try 'ssh " + session.node + "'.");
  count_new_steps(job, 1);
  rules.sets_gpu_clocks =
      false;  // it is for using the job's GPUs, so it holds them as the job's own steps do
  rules.has_network_slots = false;  // on one node it needs none
  return client_.command(session_step(job, session, rules));
}

}  // namespace jobperf::slurm
