#pragma once

#include <string>
#include <vector>

#include "analysis/report.hpp"

// What rules and suggestions want to know of one run of a job.
namespace jobperf {

// The report itself, or its parts, as far as they have started.
std::vector<const Report*> runs_of(const Report& report);

// "The job", "Task 21_7" or "Tasks 21_7 and 2 more".
std::string subject_of(const Report& report, const std::vector<const Report*>& runs);

// With their earlier attempts, each of which the next run may repeat.
std::vector<const Report*> with_earlier_attempts(std::vector<const Report*> runs);

// The time after the last sample, if the peak rests on samples and that is much of the run; else 0.
double unsampled_tail_seconds(const Report& run);

bool was_killed_for_memory(const Report& run);
// Both are false where the partition's limits are not known.
bool has_default_memory(const Report& run);
bool holds_whole_nodes(const Report& run);

// From the first sample to the last; 0 without any.
double measured_seconds(const Report& run);

// What was asked for, which a scheduler may have rounded up to whole cores or nodes.
Figure cores_asked_for(const Report& run);

// The busiest node's memory. Where only bounds are known, the upper one.
struct NodeMemory {
  Figure bytes;
  Figure share;  // of a node's own amount, on the node where that is highest
  bool may_be_too_high = false;
};
NodeMemory busiest_node_memory(const Report& run);

// The most cores that were in use for more than a moment. Accounting cannot tell.
Figure sustained_cores(const Report& run);

}  // namespace jobperf
