#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/node_agent.hpp"
#include "scheduler/slurm/sampler_step.hpp"

namespace jobperf {
namespace {

constexpr size_t longest_slurm_gpu_list = 4096;

// From "4(x2),8", in the order of the job's nodes.
std::optional<std::int64_t> cores_on_this_node(const Variables& variables) {
  const auto nodes = expand_hosts(variables.text("SLURM_JOB_NODELIST")).value_or(std::vector<std::string>());
  const auto here = std::ranges::find(nodes, variables.text("SLURMD_NODENAME"));
  if (here == nodes.end()) return std::nullopt;
  std::int64_t position = here - nodes.begin();
  for (auto group : split(variables.text("SLURM_JOB_CPUS_PER_NODE"), ',')) {
    const auto cores = parse_integer(take_until(group, '('));
    take_until(group, 'x');
    position -= parse_integer(take_until(group, ')')).value_or(1);
    if (position < 0) return cores;
  }
  return std::nullopt;
}

class SlurmAgent final : public NodeAgent {
 public:
  std::string_view engine() const override { return "slurm"; }
  std::string_view daemon_name() const override { return "slurmstepd"; }
  bool has_daemon_per_step() const override { return true; }

  // "slurmstepd: [123.batch]"
  std::optional<StepOrigin> step_of(std::string_view title, const Variables& /*child*/) const override {
    if (take_until(title, '[') != "slurmstepd: ") return std::nullopt;
    const auto id = take_until(title, '.');
    if (!parse_integer(id)) return std::nullopt;
    const bool is_extern = title.starts_with("extern");
    return StepOrigin{std::string(id), is_extern || title.starts_with("batch"), is_extern,
                      parse_integer(title.substr(0, title.find_first_of("+] ")))};
  }

  std::optional<LocalJob> job_of_hook(const Variables& hook) const override {
    if (!hook.integer("SLURM_JOB_ID")) return std::nullopt;
    LocalJob job = job_of_process(hook);
    job.id = hook.text("SLURM_JOB_ID");
    job.uid = hook.integer("SLURM_JOB_UID");
    job.user = hook.word("SLURM_JOB_USER");
    return job;
  }

  LocalJob job_of_process(const Variables& process) const override {
    LocalJob job{.engine = std::string(engine()),
                 .cluster = process.word("SLURM_CLUSTER_NAME"),
                 .account = process.word("SLURM_JOB_ACCOUNT"),
                 .partition = process.word("SLURM_JOB_PARTITION")};
    // The user can set these, so they are believed only where they cannot name another job.
    if (const auto index = process.integer("SLURM_ARRAY_TASK_ID");
        index && process.integer("SLURM_ARRAY_JOB_ID") == process.integer("SLURM_JOB_ID"))
      job.array_task = process.word("SLURM_JOB_ID") + "_" + std::to_string(*index);
    if (const auto cores = cores_on_this_node(process)) job.cores = static_cast<double>(*cores);
    // A step inherits SLURM_JOB_GPUS from the script's node, where it may differ. The vendor's variable may
    // hold
    // renumbered indices.
    const bool is_step = process.integer("SLURM_STEP_ID").has_value();
    assign_gpus(process.word(is_step ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS", longest_slurm_gpu_list), job);
    const std::string visible = process.word("CUDA_VISIBLE_DEVICES", longest_slurm_gpu_list);
    if (job.gpu_count > 0 && (contains(visible, "GPU-") || contains(visible, "MIG-")))
      assign_gpus(visible, job);
    if (is_step) return job;  // it may have asked for a part of the memory
    // The user's own environment may add the one that Slurm has not set, which must not hide what the job
    // holds.
    const auto amount = [&](const char* name) {
      return static_cast<double>(process.integer(name).value_or(0));
    };
    const double mebibytes =
        std::max(amount("SLURM_MEM_PER_CPU") * job.cores.value_or(0), amount("SLURM_MEM_PER_NODE"));
    if (mebibytes > 0) job.memory_limit_bytes = mebibytes * mib;
    return job;
  }

  std::optional<std::int64_t> owner_in(std::string_view cgroups) const override {
    constexpr std::string_view mark = "/uid_";  // only under v1
    const size_t at = cgroups.find(mark);
    cgroups.remove_prefix(at == std::string_view::npos ? cgroups.size() : at + mark.size());
    return parse_integer(take_until(cgroups, '/'));
  }

  JobScope scope(const std::string& job_id) const override { return slurm::scope_of({.raw_id = job_id}, ""); }
  std::string witness_file(const std::string& /*job_id*/) const override { return ""; }
};

}  // namespace

const NodeAgent& slurm_agent() {
  static const SlurmAgent agent;
  return agent;
}

}  // namespace jobperf
