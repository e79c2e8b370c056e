#pragma once

#include <string>
#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

struct NodePeak {
  double bytes = 0;          // the estimate
  double ceiling_bytes = 0;  // the upper bound; where none holds, the most that any figure allows
  Figure allocated_bytes;
  double mapped_bytes = 0;  // the part of the estimate that is files, which fill whatever room there is
};

// What is known of the memory that one attempt needed, and how surely.
struct SeenMemory {
  MemoryBasis basis = MemoryBasis::kept;
  std::string why_blind;        // where it is kept
  std::vector<NodePeak> nodes;  // accounting gives one, for the fullest
  bool is_polled = false;       // it rests on accounting
  bool may_be_cache = false;
};

SeenMemory seen_memory(const Report& run);

// Whether a step ran too briefly for accounting's figure of it to mean much.
bool spans_few_polls(double seconds, const Report& run);

}  // namespace jobperf
