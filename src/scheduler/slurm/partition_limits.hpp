#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "scheduler/slurm/client.hpp"

namespace jobperf::slurm {

// A partition's rules and its kinds of node, asked for once.
class Partition {
 public:
  Partition(Client& client, const std::string& name);

  // Empty if the controller did not answer, or no longer has the partition.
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

  std::optional<PartitionLimits> limits_;
  std::vector<NodeKind> kinds_;
  std::map<std::string, size_t> kinds_of_nodes_;
  std::optional<double> reserved_bytes_;
};

}  // namespace jobperf::slurm
