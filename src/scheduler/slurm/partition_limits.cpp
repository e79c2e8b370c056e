#include "scheduler/slurm/partition_limits.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "model/units.hpp"
#include "scheduler/slurm/fields.hpp"

namespace jobperf::slurm {
namespace {

Figure megabytes(std::string_view text) {
  const auto bytes = parse_size(text, mib);
  return {bytes > 0 ? bytes : std::nullopt, "none is set"};
}

}  // namespace

std::optional<PartitionLimits> ask_partition_limits(Client& client, const std::string& partition) {
  if (partition.empty() || contains(partition, ",")) return std::nullopt;
  const auto answers = client.ask_all_and_config(
      {{"scontrol", "show", "partition", partition},
       {"sinfo", "--noheader", "--exact", "--partition=" + partition, "--format=%c %m"}});
  const auto value = [&](std::string_view key) { return scontrol_value(answers[0].output, key); };
  if (value("PartitionName").empty()) return std::nullopt;

  PartitionLimits limits{
      .default_core_memory_bytes = megabytes(value("DefMemPerCPU")),
      .default_node_memory_bytes = megabytes(value("DefMemPerNode")),
      .default_gpu_memory_bytes = megabytes(tres_value(value("JobDefaults"), "DefMemPerGPU")),
      .most_walltime_seconds = parse_time_limit(value("MaxTime"))};
  const auto nodes = split(answers[1].output, '\n');
  for (auto node : nodes) {
    if (const auto cores = parse_number(take_until(node, ' '))) limits.node_cores.raise_to(*cores);
    limits.most_node_memory_bytes.raise_to(megabytes(trim(node)));
  }
  if (!limits.default_core_memory_bytes && !limits.default_node_memory_bytes) {
    limits.default_core_memory_bytes = megabytes(client.config("DefMemPerCPU"));
    limits.default_node_memory_bytes = megabytes(client.config("DefMemPerNode"));
  }
  if (const Figure most = megabytes(value("MaxMemPerNode")))
    limits.most_node_memory_bytes = std::min(*most, limits.most_node_memory_bytes.value_or(*most));
  return limits;
}

}  // namespace jobperf::slurm
