// The summary that Princeton's jobstats leaves in Slurm's record of an ended job.

#include "sources/source.hpp"

namespace jobperf::sources {
namespace {

constexpr const char* not_in_jobstats = "the jobstats summary does not keep it";

// It samples the whole run, every half minute or so.
Total jobstats_total(const Figure& figure) {
  if (!figure) return unknown_total(figure.reason());
  return {.estimate = figure,
          .lower = *figure,
          .upper = Absent{"jobstats samples, and can miss some of it"},
          .coverage = 1,
          .origin = "jobstats",
          .lower_basis = "the most that jobstats sampled"};
}

GpuReport jobstats_gpu(const JobstatsGpu& gpu) {
  GpuReport report{.latest = {.values = all_absent(not_in_jobstats),
                              .throttle_reasons = {.absent = not_in_jobstats},
                              .processes = {.absent = not_in_jobstats}},
                   .label = gpu.label,
                   .totals = {jobstats_total(gpu.utilization_mean_percent), unknown_total(not_in_jobstats),
                              jobstats_total(gpu.memory_peak_bytes), unknown_total(not_in_jobstats)}};
  report.latest.values[GpuMetric::memory_total] = gpu.memory_total_bytes;
  return report;
}

class Jobstats final : public Source {
 public:
  using Source::Source;

  std::optional<Evidence> evidence_of(const Subject& subject) override {
    if (subject.job.jobstats.empty() || !subject.job.has_ended()) return std::nullopt;
    Evidence evidence{.origin = "jobstats", .credit = "the site's jobstats summary"};
    for (const auto& summary : subject.job.jobstats) {
      NodeEvidence& node = evidence.nodes.emplace_back(
          NodeEvidence{.allocation = summary.allocation,
                       .reason = not_in_jobstats,
                       .method = "jobstats",
                       .totals = {{Metric::cpu, jobstats_total(summary.cpu_seconds)},
                                  {Metric::memory_peak, jobstats_total(summary.memory_peak_bytes)}},
                       .sampled_coverage = 1});
      for (const auto& gpu : summary.gpus) node.gpus.items.push_back(jobstats_gpu(gpu));
    }
    return evidence;
  }
};

}  // namespace

std::unique_ptr<Source> jobstats_source(const Context& context) {
  return std::make_unique<Jobstats>(context);
}

}  // namespace jobperf::sources
