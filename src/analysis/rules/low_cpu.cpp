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
  if (report.job.exceeded_limit == "ncpus") return std::nullopt;
  const double runs = report.kind == JobKind::array ? report.job.task_count : 1;
  const double cores = cores_asked_for(report).value_or(1) / runs;

  if (const double gpus = report.gpus.value_or(0) / runs; gpus > 0 || report.job.shares_gpus) {
    const double busy = sustained_cores(report).value_or(report.used.cores_mean.value_or(cores));
    const double idle = std::floor(cores - std::max({busy, gpus, 1.0}));
    if (idle < 2) return std::nullopt;
    return Finding{
        Level::note,
        fmt::format("{:.0f} of the job's {:.0f} cores have been idle{}. {}", idle, cores, job.so_far(),
                    sustained_cores(report) ? "Fewer would feed its GPUs as well."
                                            : "That is an average: it may need them at times.")};
  }

  const Level level = used < job.limits.cpu_warning_percent && !may_hold_uncounted_gpus(report)
                          ? Level::warning
                          : Level::note;
  const auto seen = fmt::format("The job has used {:.0f} % of its CPU time{}.", used, job.so_far());
  for (const Rule cause : {Rule::memory_thrash, Rule::idle_node, Rule::imbalance, Rule::pinned,
                           Rule::io_bound, Rule::idle_tail, Rule::phases, Rule::serial}) {
    if (job.has_found(cause)) return Finding{level, seen};
  }
  if (cores <= 1) return Finding{level, seen + " Find out what it waits for."};
  return awaiting_remedy(level, seen);
}

}  // namespace jobperf::rules
