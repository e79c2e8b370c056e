#include <algorithm>

#include "model/text.hpp"
#include "scheduler/node_agent.hpp"
#include "scheduler/pbs/fields.hpp"
#include "scheduler/pbs/installation.hpp"
#include "scheduler/pbs/launch.hpp"

namespace jobperf {
namespace {

// It becomes part of file names.
std::string pbs_job_id(const Variables& variables) {
  constexpr size_t longest = 128;
  const std::string id = variables.word("PBS_JOBID", longest);
  return pbs::parse_job_id(id) && id.find_first_of("/ ") == std::string::npos ? id : "";
}

class PbsAgent final : public NodeAgent {
 public:
  std::string_view engine() const override { return "pbs"; }
  std::string_view daemon_name() const override { return "pbs_mom"; }
  bool has_daemon_per_step() const override { return false; }

  std::optional<StepOrigin> step_of(std::string_view /*title*/, const Variables& child) const override {
    const std::string id = pbs_job_id(child);
    if (id.empty()) return std::nullopt;
    return StepOrigin{id, child.text("PBS_TASKNUM") == "1"};
  }

  // deploy/pbs/jobperfd_hook.py sets these.
  std::optional<LocalJob> job_of_hook(const Variables& hook) const override {
    constexpr std::int64_t most_gpus = 1024;
    LocalJob job = job_of_process(hook);
    job.id = pbs_job_id(hook);
    if (job.id.empty()) return std::nullopt;
    job.uid = hook.integer("JOBPERF_UID");
    job.user = hook.word("JOBPERF_USER");
    if (const auto cores = hook.integer("JOBPERF_CORES")) job.cores = static_cast<double>(*cores);
    if (const auto bytes = pbs::parse_bytes(hook.text("JOBPERF_MEMORY")); bytes > 0)
      job.memory_limit_bytes = *bytes;
    if (job.gpu_list.empty())
      job.gpu_count = static_cast<int>(std::min(hook.integer("JOBPERF_GPUS").value_or(0), most_gpus));
    return job;
  }

  LocalJob job_of_process(const Variables& process) const override {
    constexpr size_t longest_list = 4096;
    LocalJob job{.engine = std::string(engine()),
                 .account = process.word("PBS_ACCOUNT"),
                 .partition = process.word("PBS_QUEUE")};
    assign_gpus(process.word("CUDA_VISIBLE_DEVICES", longest_list), job);
    return job;
  }

  JobScope scope(const std::string& job_id) const override {
    JobScope scope = pbs::scope_on({.id = job_id}, {});
    scope.gpus = {};
    return scope;
  }

  std::string witness_file(const std::string& job_id) const override {
    const std::string own_home = pbs::installation_setting("PBS_MOM_HOME");
    const std::string home = own_home.empty() ? pbs::installation_setting("PBS_HOME") : own_home;
    return home.empty() ? "" : home + "/mom_priv/jobs/" + job_id + ".JB";
  }
};

}  // namespace

const NodeAgent& pbs_agent() {
  static const PbsAgent agent;
  return agent;
}

}  // namespace jobperf
