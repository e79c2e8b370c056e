#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "scheduler/slurm/client.hpp"
#include "scheduler/slurm/partition_cache.hpp"

namespace jobperf::slurm {

// Without --all, scontrol leaves out hidden partitions and those that are closed to the user.
Arguments partition_question(const std::string& name);
// What a command did not answer is empty.
PartitionAnswers ask_about_partition(Client& client, const std::string& name);

// A partition's rules and its kinds of node.
class Partition {
 public:
  explicit Partition(const PartitionAnswers& answers);

  // Empty if the controller did not answer, no longer has the partition, or is not that of the job.
  std::optional<PartitionLimits> limits_for(const Job& job) const;
  // What its largest node keeps for the system, as far as that lowers the most that a job may ask for.
  double reserved_memory_bytes(const Client& client);

 private:
  struct NodeKind {
    double cores = 0;
    double memory_bytes = 0;
    bool has_gpus = false;
    std::string first_node;
  };

  void read_nodes(std::string_view sinfo, bool site_has_gpus);
  const NodeKind* kind_of(const Job& job) const;

  std::string cluster_;
  std::optional<PartitionLimits> limits_;
  std::vector<NodeKind> kinds_;
  std::map<std::string, size_t> kinds_of_nodes_;
  std::optional<double> reserved_bytes_;
};

}  // namespace jobperf::slurm
