#include "analysis/tally.hpp"

#include <algorithm>

#include "model/units.hpp"

namespace jobperf {
namespace {

// Of one kind of resource.
void add_use(const Figure& held_hours, const Figure& percent_used, double coverage, Figure& unused,
             Weighted& use, Weighted& measured) {
  if (!held_hours) return;
  const double hours = percent_used ? *held_hours * coverage : 0;
  measured.add(hours, held_hours);
  if (!percent_used) return;
  unused = hours * std::max(0.0, 1 - (*percent_used / 100));
  use.add(hours * *percent_used / 100, hours);
}

}  // namespace

Tally tally_of(const Report& report, bool counts_memory) {
  const Usage& used = report.used;
  Tally tally{.jobs = report.job.task_count, .walltime_seconds = used.walltime_seconds};
  tally.editable_jobs = report.custody == Custody::jobs_owner ? 1 : 0;
  if (!used.walltime_seconds) return tally;
  tally.core_hours = ratio(report.held.core_seconds, 3600);
  tally.gpu_hours = ratio(report.held.gpu_seconds, 3600);
  const Total& busy = used.gpus.utilization_mean_percent;
  add_use(tally.core_hours, report.efficiency.cpu, used.cpu().coverage, tally.unused_core_hours, tally.cpu,
          tally.cpu_coverage);
  add_use(ratio(report.held.byte_seconds, 3600 * gib), counts_memory ? report.efficiency.memory : Figure(),
          used.memory_peak().coverage, tally.unused_gib_hours, tally.memory, tally.memory_coverage);
  add_use(tally.gpu_hours, busy.estimate, busy.coverage, tally.unused_gpu_hours, tally.gpu,
          tally.gpu_coverage);
  if (report.job.has_ended() && report.job.has_time_limit()) {
    const Figure cores = *used.walltime_seconds > 0 ? ratio(report.held.core_seconds, used.walltime_seconds)
                                                    : report.job.requested.cores;
    tally.time.add(tally.core_hours, ratio(report.job.requested.walltime_seconds, 3600, cores.value_or(0)));
  }
  return tally;
}

void Tally::add(const Tally& other) {
  jobs += other.jobs;
  editable_jobs += other.editable_jobs;
  for (const auto field : {&Tally::walltime_seconds, &Tally::core_hours, &Tally::gpu_hours,
                           &Tally::unused_core_hours, &Tally::unused_gpu_hours, &Tally::unused_gib_hours}) {
    (this->*field).add(other.*field);
  }
  for (const auto field : {&Tally::time, &Tally::cpu, &Tally::memory, &Tally::gpu, &Tally::cpu_coverage,
                           &Tally::memory_coverage, &Tally::gpu_coverage})
    (this->*field).add(other.*field);
}

Listed listed_of(const Report& report) {
  const Job& job = report.job;
  Listed row{job.id,           job.name,      job.user,
             job.account,      job.partition, job.state,
             job.start_time,   job.requested, report.used.memory_peak().estimate,
             tally_of(report), report.tones};
  row.requested.gpus = report.gpus;
  return row;
}

}  // namespace jobperf
