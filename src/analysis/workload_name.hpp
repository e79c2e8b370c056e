#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/job.hpp"

namespace jobperf {

enum class WorkloadKind : std::uint8_t {
  snakemake_rule,
  nextflow_process,
  array,
  name,     // that differs at most by a sample or a number
  unnamed,  // with a name that says nothing of the work, such as "wrap"
};

std::string_view name_of(WorkloadKind kind);

// What jobs of one kind have in common.
struct WorkloadName {
  std::string name;  // the rule, the process, or the jobs' name with * where it varies
  WorkloadKind kind = WorkloadKind::name;
  std::string user;
  std::string array_id;
  bool is_cut_short = false;  // by the scheduler, so that the workflow manager would not know it

  auto operator<=>(const WorkloadName&) const = default;
};

WorkloadName workload_of(const Job& job);

// "align_*" for "align_SRR1234", and "run*" for "run7".
std::string name_pattern(std::string_view name);

}  // namespace jobperf
