#include "sources/timeline_evidence.hpp"

namespace jobperf::sources {

GpuReport gpu_evidence(const GpuTimeline& gpu, const Total& seen, const std::string& why_not_current) {
  GpuReport report{.latest = gpu.latest};
  GpuSample& latest = report.latest;
  if (!why_not_current.empty()) {
    latest.values = all_absent(why_not_current);
    latest.throttle_reasons = {.absent = why_not_current};
    latest.processes = {.absent = why_not_current};
  }
  const auto why_absent = [&](GpuMetric metric) {
    const Figure& own = gpu.latest.values[metric];
    return own.given_reason().empty() || own ? latest.values[metric].reason() : own.reason();
  };
  // What was counted, and the card's size, hold even when it no longer answers.
  for (const auto metric : {GpuMetric::card_energy, GpuMetric::memory_total})
    latest.values[metric] = {gpu.series[metric].latest(), why_absent(metric)};

  const auto total_of = [&](GpuMetric metric, std::optional<double> value, const Figure& upper) {
    if (!gpu.series[metric].latest()) return unknown_total(why_absent(metric));
    Total total = seen;
    total.estimate = total.lower = value.value_or(0);
    total.upper = upper;
    return total;
  };
  const Series& busy = gpu.series[GpuMetric::utilization];
  const auto joules = gpu.series[GpuMetric::energy].latest();
  report.totals = {total_of(GpuMetric::utilization, busy.mean(), 100),
                   total_of(GpuMetric::utilization, busy.highest(), 100),
                   total_of(GpuMetric::memory, gpu.series[GpuMetric::memory].highest(),
                            latest.values[GpuMetric::memory_total]),
                   total_of(GpuMetric::energy, joules,
                            Absent{"it is counted only between the first and the last sample"})};
  report.totals.utilization_mean_percent.lower = 0;  // readings promise nothing of the time between them
  // Once the job's share of a card cannot be told, what was counted until then must not pass for all of it.
  if (gpu.latest.values[GpuMetric::card_energy] && !gpu.latest.values[GpuMetric::energy])
    report.totals.energy_joules = unknown_total(why_absent(GpuMetric::energy));
  latest.values[GpuMetric::energy] = report.totals.energy_joules.estimate;
  return report;
}

}  // namespace jobperf::sources
