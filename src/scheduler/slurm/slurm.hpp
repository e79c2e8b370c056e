#pragma once

#include <map>
#include <set>

#include "scheduler/scheduler.hpp"
#include "scheduler/slurm/client.hpp"
#include "scheduler/slurm/job_id.hpp"
#include "scheduler/slurm/partition_limits.hpp"
#include "scheduler/slurm/step_budget.hpp"

namespace jobperf::slurm {

class Slurm final : public Scheduler {
 public:
  explicit Slurm(const SchedulerOptions& options);

  std::optional<EnclosingJob> enclosing_job(const std::string& id) override;
  JobSet find(const std::string& text) override;
  std::vector<Job> active_jobs() override;
  std::vector<Job> recently_ended_jobs() override;
  Remembered list_jobs(const JobQuery& query, const JobVisitor& visit) override;
  Census census() override;
  std::optional<PartitionLimits> partition_limits(const Job& job) override;
  std::optional<PartitionLimits> recent_partition_limits(const Job& job) override;
  double reserved_node_memory_bytes(const Job& job) override;
  void add_step_details(Job& job) override;
  SamplerPlan plan_samplers(const Job& job, const std::vector<std::string>& nodes,
                            const Sampling& sampling) override;
  os::Command plan_session(const Job& job, const Session& session) override;
  std::string submit_program() override;
  double kill_wait_seconds() override;
  std::vector<Check> diagnose() override;

 private:
  JobSet look_up(const JobId& id);
  void complete(Job& job, bool controller_answered);
  std::optional<PartitionCache> cache_of(const std::string& partition) const;
  Figure time_limit_of(const std::string& partition);
  std::string own_node(const Job& job) const;
  bool is_local_cluster() const;
  std::vector<Answer> ask_about(const std::string& id);
  bool has_step(const std::string& raw_id, double number) const;
  StepRules read_step_rules();
  StepCount step_count(const Job& job, const StepRules& rules) const;
  void count_new_steps(const Job& job, size_t count);
  void leave_out_full_nodes(const Job& job, std::vector<std::string>& nodes, SamplerPlan& plan);
  void plan_sampler_steps(const Job& job, std::vector<std::string> nodes, const Sampling& sampling,
                          SamplerPlan& plan);

  Client client_;
  std::map<std::string, Partition> partitions_;
  std::set<std::string> recalled_partitions_;  // those of them that are from the cache
  bool cluster_was_named_;
  std::map<std::string, Figure> time_limits_;
  std::string host_job_;  // the raw id of the job that is asked about, if its memory is what we use
  bool host_job_just_began_;
  bool host_job_has_many_steps_ = false;
  std::map<std::string, StepCount> step_counts_;
  std::string own_sluid_;  // of the job that our environment names
  RequestBudget requests_;
};

}  // namespace jobperf::slurm
