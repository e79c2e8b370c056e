#include <fmt/core.h>

#include <cmath>

#include "analysis/rules/rule.hpp"
#include "model/text.hpp"

namespace jobperf::rules {

// Against what was asked for, since a scheduler may round that up to whole cores or nodes.
Outcome low_cpu(const Case& job) {
  const Report& report = job.report;
  const double used =
      std::max(report.efficiency.cpu.value_or(100), report.efficiency.cpu_of_asked.value_or(0));
  if (!job.knows_cpu_use() || used >= job.limits.cpu_note_percent) return std::nullopt;
  const double runs = report.kind == JobKind::array ? report.job.task_count : 1;
  const double cores = cores_asked_for(report).value_or(1) / runs;

  if (const double gpus = report.gpus.value_or(0) / runs; gpus > 0 || report.job.shares_gpus) {
    const double busy = sustained_cores(report).value_or(report.used.cores_mean.value_or(cores));
    const double idle = std::floor(cores - std::max({busy, gpus, 1.0}));
    if (idle < 2) return std::nullopt;
    return Finding{
        Level::note,
        fmt::format("{:.0f} of the job's {:.0f} cores have been idle{}. Fewer would feed its GPUs as well.",
                    idle, cores, job.so_far())};
  }

  std::string remedy = cores <= 1 ? " Find out what it waits for."
                                  : " Ask for fewer cores, or check that the program uses them all.";
  for (const Rule cause : {Rule::idle_node, Rule::imbalance, Rule::pinned, Rule::io_bound, Rule::idle_tail,
                           Rule::phases, Rule::serial}) {
    if (job.has_found(cause)) remedy.clear();
  }
  return Finding{used < job.limits.cpu_warning_percent ? Level::warning : Level::note,
                 fmt::format("The job has used {:.0f} % of its CPU time{}.{}", used, job.so_far(), remedy)};
}

}  // namespace jobperf::rules
