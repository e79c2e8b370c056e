#include "scheduler/slurm/partition_limits.hpp"

#include <algorithm>
#include <utility>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/slurm/diagnosis.hpp"
#include "scheduler/slurm/fields.hpp"

namespace jobperf::slurm {
namespace {

// A node may keep some of its cores and memory for the system.
constexpr double nearly_all = 0.9;

Figure megabytes(std::string_view text) {
  const auto bytes = parse_size(text, mib);
  return {bytes > 0 ? bytes : std::nullopt, "none is set"};
}

void lower_to(const Figure& most, Figure& amount) {
  if (most) amount = std::min(*most, amount.value_or(*most));
}

}  // namespace

Arguments partition_question(const std::string& name) {
  return {"scontrol", "--all", "show", "partition", name};
}

PartitionAnswers ask_about_partition(Client& client, const std::string& name) {
  if (name.empty() || contains(name, ",")) return {};
  auto answers = client.ask_all_and_config(
      {partition_question(name),
       {"sinfo", "--noheader", "--exact", "--partition=" + name, "--format=%c %m %N %G"}});
  return {std::move(answers[0].output), std::move(answers[1].output), client.config_answer().output};
}

Partition::Partition(const PartitionAnswers& answers) {
  Config config = parse_config(answers.config);
  cluster_ = config["ClusterName"];
  const auto value = [&](std::string_view key) { return scontrol_value(answers.partition, key); };
  if (value("PartitionName").empty()) return;
  // A partition that sets either form of an amount overrides both of the cluster's.
  const auto memory = [&](const std::string& kind, const char* form) {
    const bool is_own = megabytes(value(kind + "CPU")) || megabytes(value(kind + "Node"));
    return is_own ? megabytes(value(kind + form)) : megabytes(config[kind + form]);
  };
  PartitionLimits& limits = limits_.emplace(PartitionLimits{
      .default_core_memory_bytes = memory("DefMemPer", "CPU"),
      .default_node_memory_bytes = memory("DefMemPer", "Node"),
      .default_gpu_memory_bytes = megabytes(tres_value(value("JobDefaults"), "DefMemPerGPU")),
      .gives_whole_nodes = value("OverSubscribe") == "EXCLUSIVE" || value("Exclusive") == "NODE" ||
                           value("Exclusive") == "TOPO" || config["SelectType"] == "select/linear",
      .has_uncounted_gpus = !contains(config["AccountingStorageTRES"], "gres/gpu"),
      .accounting_poll_seconds = accounting_poll_seconds(config["JobAcctGatherFrequency"]),
      .most_core_memory_bytes = memory("MaxMemPer", "CPU"),
      .most_walltime_seconds = parse_time_limit(value("MaxTime"))});
  read_nodes(answers.nodes, contains(config["GresTypes"], "gpu"));
  for (const auto& kind : kinds_) {
    Figure most = kind.memory_bytes;
    lower_to(ratio(limits.most_core_memory_bytes, 1, kind.cores), most);
    if (*most > 0) limits.most_node_memory_bytes.raise_to(most);
  }
  lower_to(memory("MaxMemPer", "Node"), limits.most_node_memory_bytes);
}

void Partition::read_nodes(std::string_view sinfo, bool site_has_gpus) {
  for (auto line : split(sinfo, '\n')) {
    const auto cores = parse_number(take_until(line, ' '));
    const Figure memory = megabytes(take_until(line, ' '));
    const auto names = expand_hosts(take_until(line, ' ')).value_or(std::vector<std::string>());
    if (!cores) continue;
    for (const auto& name : names) kinds_of_nodes_.emplace(name, kinds_.size());
    kinds_.push_back({*cores, memory.value_or(0), line.empty() ? site_has_gpus : contains(line, "gpu"),
                      names.empty() ? "" : names.front()});
  }
  if (kinds_.empty()) kinds_.push_back({.has_gpus = site_has_gpus});
}

// A node that has since left the partition is told by its size. Failing that, it may be the largest.
const Partition::NodeKind* Partition::kind_of(const Job& job) const {
  const auto known = job.nodes.empty() ? kinds_of_nodes_.end() : kinds_of_nodes_.find(job.nodes.front().name);
  if (known != kinds_of_nodes_.end()) return &kinds_[known->second];
  const Resources& held = job.requested;
  const auto filled = std::ranges::find_if(kinds_, [&](const NodeKind& kind) {
    return ratio(held.cores, held.nodes).value_or(0) == kind.cores &&
           ratio(held.memory_bytes, held.nodes).value_or(0) >= kind.memory_bytes * nearly_all;
  });
  return &*(filled != kinds_.end() ? filled : std::ranges::max_element(kinds_, {}, &NodeKind::cores));
}

std::optional<PartitionLimits> Partition::limits_for(const Job& job) const {
  // A recording may be from another cluster.
  if (!limits_ || (!cluster_.empty() && cluster_ != job.cluster)) return std::nullopt;
  PartitionLimits limits = *limits_;
  const NodeKind& kind = *kind_of(job);
  limits.has_uncounted_gpus = limits.has_uncounted_gpus && kind.has_gpus;
  if (kind.cores == 0) return limits;
  const double held = ratio(job.requested.cores, job.requested.nodes).value_or(0);
  const bool was_given_the_rest = job.cores_asked && *job.cores_asked < job.requested.cores.value_or(0) &&
                                  held >= kind.cores * nearly_all;
  limits.node_cores = was_given_the_rest ? held : kind.cores;
  return limits;
}

double Partition::reserved_memory_bytes(const Client& client) {
  if (!limits_) return 0;
  const NodeKind& largest = *std::ranges::max_element(kinds_, {}, &NodeKind::memory_bytes);
  if (largest.first_node.empty()) return 0;
  if (!reserved_bytes_) {
    const Answer node = client.ask({"scontrol", "--all", "show", "node", largest.first_node});
    reserved_bytes_ = megabytes(scontrol_value(node.output, "MemSpecLimit")).value_or(0);
  }
  return std::max(0.0,
                  limits_->most_node_memory_bytes.value_or(0) - (largest.memory_bytes - *reserved_bytes_));
}

}  // namespace jobperf::slurm
