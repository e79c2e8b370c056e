#include "analysis/tally.hpp"

#include <algorithm>

namespace jobperf {
namespace {

Figure unused(const Figure& held, const Figure& percent_used) {
  return held && percent_used ? Figure(*held * std::max(0.0, 1 - (*percent_used / 100))) : Figure();
}

Tally tally_of(const Report& report) {
  const Resources& requested = report.job.requested;
  const Efficiency& efficiency = report.efficiency;
  const Figure& seconds = report.used.walltime_seconds;
  Tally tally{.jobs = report.job.task_count, .walltime_seconds = seconds};
  if (!seconds) return tally;
  const auto hours_of = [&](const Figure& amount) { return ratio(amount, 3600, *seconds); };
  const auto weigh = [](Weighted& sum, const Figure& percent_used, const Figure& held) {
    sum.add(ratio(percent_used, 100, held.value_or(0)), held);
  };
  const Figure gib_hours = hours_of(ratio(requested.memory_bytes, gib));
  const Figure& gpu_percent = report.used.gpus.utilization_mean_percent;
  tally.core_hours = hours_of(requested.cores);
  tally.gpu_hours = hours_of(requested.gpus);
  tally.unused_core_hours = unused(tally.core_hours, efficiency.cpu);
  tally.unused_gpu_hours = unused(tally.gpu_hours, gpu_percent);
  tally.unused_gib_hours = unused(gib_hours, efficiency.memory);
  weigh(tally.cpu, efficiency.cpu, tally.core_hours);
  weigh(tally.memory, efficiency.memory, gib_hours);
  weigh(tally.gpu, gpu_percent, tally.gpu_hours);
  if (report.job.has_ended())
    tally.time.add(tally.core_hours, ratio(requested.walltime_seconds, 3600, requested.cores.value_or(0)));
  return tally;
}

}  // namespace

void Tally::add(const Tally& other) {
  jobs += other.jobs;
  for (const auto field : {&Tally::walltime_seconds, &Tally::core_hours, &Tally::gpu_hours,
                           &Tally::unused_core_hours, &Tally::unused_gpu_hours, &Tally::unused_gib_hours}) {
    (this->*field).add(other.*field);
  }
  for (const auto field : {&Tally::time, &Tally::cpu, &Tally::memory, &Tally::gpu})
    (this->*field).add(other.*field);
}

Listed listed_of(const Report& report) {
  const Job& job = report.job;
  return {job.id,          job.name,      job.user,
          job.account,     job.partition, job.state,
          job.start_time,  job.requested, report.used.memory_peak_bytes,
          tally_of(report)};
}

}  // namespace jobperf
