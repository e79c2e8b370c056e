#pragma once

#include <vector>

#include "analysis/node_account.hpp"

namespace jobperf {

// Gives the report's nodes their GPUs, and the report their totals.
void add_gpus(const std::vector<NodeAccount>& accounts, const RunSpans& spans,
              const std::vector<Evidence>& evidence, Report& report);

// For an array or a heterogeneous job.
GpuUsage total_gpu_usage(JobKind kind, const std::vector<const Report*>& parts);

// On all of the node's GPUs together.
Figure gpu_memory_of(int pid, const NodeReport& node);

bool was_never_used(const GpuReport& gpu);

inline constexpr size_t telling_uuid_length = 12;

// "GPU 3", by its number on its node; the start of its UUID where that is not known, or names a whole card.
std::string gpu_label(const GpuReport& gpu);

}  // namespace jobperf
