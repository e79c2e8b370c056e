#include "scheduler/slurm/full_nodes.hpp"

#include <algorithm>
#include <map>

#include "model/units.hpp"
#include "scheduler/slurm/fields.hpp"
#include "scheduler/slurm/table.hpp"

namespace jobperf::slurm {
namespace {

// Page cache makes room by itself. A step has no more of it than it has read, written and faulted in.
double held_bytes(const Row& row, bool counts_cache) {
  constexpr double read_ahead_bytes = 128 * kib;
  const auto used = [&](const char* column, const char* name) {
    return parse_size(tres_value(row[column], name)).value_or(0);
  };
  const double most_cache_bytes = used("TRESUsageInTot", "fs/disk") + used("TRESUsageOutTot", "fs/disk") +
                                  (used("TRESUsageInTot", "pages") * read_ahead_bytes);
  return std::max(0.0, used("TRESUsageInTot", "mem") - (counts_cache ? most_cache_bytes : 0));
}

}  // namespace

Arguments present_memory_question(const Job& job) {
  return {"sstat",
          "--allsteps",
          "--parsable",
          "--noconvert",
          "--jobs=" + job.raw_id,
          "--format=JobID,Nodelist,MaxRSS,MaxRSSNode,TRESUsageInTot,TRESUsageOutTot"};
}

std::set<std::string> full_nodes(const Job& job, std::string_view sstat_text, bool counts_cache) {
  // Slurm's daemon for the step, a shell and the sampler, and the job's kernel memory, which sstat leaves
  // out.
  constexpr double needed_bytes = 8 * mib;
  std::map<std::string, double> held;
  NodeLists node_lists;
  read_table(sstat_text, '|', [&](const Row& row) {
    const auto nodes = node_lists.shared(row["Nodelist"]);
    const double total = held_bytes(row, counts_cache);
    const double share = total / std::max(1.0, static_cast<double>(nodes->size()));
    // Only the largest task's node is told; the rest is taken to be spread evenly.
    const double largest = std::min(total, parse_size(row["MaxRSS"]).value_or(0));
    for (const auto& node : *nodes)
      held[node] += node == row["MaxRSSNode"] ? std::max(share, largest) : share;
  });
  std::set<std::string> full;
  for (const auto& node : job.nodes) {
    // A sum that is above the limit has counted shared pages several times, and tells nothing.
    const double room_bytes = node.memory_bytes.value_or(0) - held[node.name];
    if (node.memory_bytes && room_bytes < needed_bytes && room_bytes > -needed_bytes) full.insert(node.name);
  }
  return full;
}

}  // namespace jobperf::slurm
