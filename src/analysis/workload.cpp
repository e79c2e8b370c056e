#include "analysis/workload.hpp"

#include <algorithm>

#include "analysis/runs.hpp"
#include "analysis/seen_memory.hpp"
#include "analysis/verdict.hpp"
#include "model/text.hpp"

namespace jobperf {

RunSpread spread_of_values(std::vector<double> values) {
  const Absent none{"no run has this figure"};
  if (values.empty()) return {none, none, none, none};
  std::ranges::sort(values);
  const size_t last = values.size() - 1;
  return {values.front(), (values[last / 2] + values[(last + 1) / 2]) / 2, values[last * 9 / 10],
          values.back()};
}

void Workload::add(const Report& report) {
  const Job& job = report.job;
  if (tally.jobs == 0) job_name = job.name;
  if (job_name != job.name) job_name.reset();
  most_requested_bytes.raise_to(job.requested.memory_bytes);
  const MemoryBasis basis = job.has_started() ? seen_memory(report).basis : MemoryBasis::kept;
  // What blind polls saw would make nearly all of the request look wasted.
  tally.add(tally_of(report, basis != MemoryBasis::kept));
  if (!job.has_started()) return;
  ++runs;
  if (level_of_state(job.state) == Level::failed) ++failed;
  if (was_killed_for_memory(report)) ++out_of_memory;
  if (job.ran_out_of_time()) ++timed_out;
  if (basis == MemoryBasis::bounded) ++bounded;
  if (basis != MemoryBasis::kept) peak_bytes.push_back(*report.used.memory_peak().estimate);
  if (job.has_ended() && report.used.walltime_seconds) seconds.push_back(*report.used.walltime_seconds);
}

std::string Workload::label() const {
  if (name.kind == WorkloadKind::array) return name.name + " (array " + name.array_id + ")";
  return name.kind == WorkloadKind::name && job_name && !contains(name.name, "+") ? *job_name : name.name;
}

}  // namespace jobperf
