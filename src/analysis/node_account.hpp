#pragma once

#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

// What all sources together know of one node.
struct NodeAccount {
  struct Seen {
    const Evidence* source;
    const NodeEvidence* node;
  };

  NodeAllocation allocation;
  double held_seconds = 0;
  // The one with the most of the run's samples first; none for a node that nobody saw.
  std::vector<Seen> seen;
};

// One for each node that the job held, or that a source saw.
std::vector<NodeAccount> node_accounts(const Job& job, const RunSpans& spans,
                                       const std::vector<Evidence>& evidence);

// The best of what the sources say of each. They are large, so an account does not keep them.
Totals choose_totals(const NodeAccount& account, const Job& job);

// Without its GPUs.
NodeReport node_report(const NodeAccount& account, const Totals& totals, const RunSpans& spans,
                       const Figure& walltime_seconds);

// The estimate. A part in which next to nothing happened says nothing of the whole, and must not pass for a
// measured zero.
Figure unless_empty_part(const Total& total, Metric metric, double nodes = 1);

Figure mean_cores(const Figure& cpu_seconds, const Figure& walltime_seconds);

}  // namespace jobperf
