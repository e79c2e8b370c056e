#pragma once

#include <vector>

#include "analysis/report.hpp"

namespace jobperf {

// `why_not_current` is empty if the node still answers.
Listing<GpuReport> gpu_reports(const NodeTimeline& node, const std::string& why_not_current);

// On all of the node's GPUs together.
Figure gpu_memory_of(int pid, const NodeReport& node);

bool was_never_used(const GpuReport& gpu);

// From the report's nodes, else from what accounting has for its steps.
GpuUsage gpu_usage(const Report& report);

// For an array or a heterogeneous job.
GpuUsage total_gpu_usage(JobKind kind, const std::vector<const Report*>& parts);

}  // namespace jobperf
