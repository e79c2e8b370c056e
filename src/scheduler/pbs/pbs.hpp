#pragma once

#include <map>

#include "scheduler/pbs/client.hpp"
#include "scheduler/scheduler.hpp"

namespace jobperf::pbs {

class Pbs final : public Scheduler {
 public:
  explicit Pbs(const SchedulerOptions& options) : client_(options), named_server_(options.cluster) {}

  // Whether this process runs in a PBS job. Slurm can set PBS's variables too.
  static bool encloses_us();
  bool has_commands() const { return client_.has_qstat(); }

  std::optional<EnclosingJob> enclosing_job(const std::string& id) override;
  JobSet find(const std::string& text) override;
  void seen_running(const std::string& job_key, double time) override { seen_running_[job_key] = time; }
  std::vector<Job> active_jobs() override;
  std::vector<Job> recently_ended_jobs() override;
  Remembered list_jobs(const JobQuery& query, const JobVisitor& visit) override;
  Census census() override;
  std::optional<PartitionLimits> partition_limits(const Job& job) override;
  void add_step_details(Job& /*job*/) override {}
  SamplerPlan plan_samplers(const Job& job, const std::vector<std::string>& nodes,
                            const Sampling& sampling) override;
  os::Command plan_session(const Job& job, const Session& session) override;
  std::string submit_program() override;
  std::vector<Check> diagnose() override;

 private:
  void mark_forgotten(Job& job) const;
  void restore_ended_sub_jobs(const std::vector<Job>& before, std::vector<Job>& jobs) const;
  std::vector<Job> look_up(const JobId& id);
  std::vector<Job> ask_server(JobId id);
  enum class Reach : std::uint8_t { active, history, history_and_sub_jobs };
  void select(Words criteria, Reach reach, const JobVisitor& visit);

  Client client_;
  std::map<std::string, std::optional<PartitionLimits>> partition_limits_;
  std::string named_server_;
  std::optional<std::string> why_without_server_;
  std::map<std::string, JobSet> last_seen_;     // by the id that was asked for
  std::map<std::string, double> seen_running_;  // until when, by Job::key()
};

}  // namespace jobperf::pbs
