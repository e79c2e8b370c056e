#pragma once

#include "scheduler/scheduler.hpp"
#include "scheduler/slurm/client.hpp"
#include "scheduler/slurm/job_id.hpp"
#include "scheduler/slurm/partition_limits.hpp"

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
  double reserved_node_memory_bytes(const Job& job) override;
  void add_step_details(Job& job) override;
  SamplerPlan plan_samplers(const Job& job, const std::vector<std::string>& nodes,
                            const Sampling& sampling) override;
  os::Command plan_session(const Job& job, const Session& session) override;
  std::vector<Check> diagnose() override;

 private:
  JobSet look_up(const JobId& id);
  void complete(Job& job, bool controller_answered);
  Partition& partition_of(const Job& job);
  Figure time_limit_of(const std::string& partition);
  std::string own_node(const Job& job) const;

  Client client_;
  std::map<std::string, Partition> partitions_;
  bool cluster_was_named_;
  std::map<std::string, Figure> time_limits_;
};

}  // namespace jobperf::slurm
