#include "model/site_report.hpp"

#include <algorithm>

namespace jobperf {

void Statistic::add(const Figure& value, double for_seconds) {
  if (!value) {
    if (!mean) *this = absent(value.reason());
    latest = value;
    return;
  }
  const double all_seconds = seconds + for_seconds;
  const double weight = mean && all_seconds > 0 ? for_seconds / all_seconds : 1;
  mean = mean.value_or(0) + ((*value - mean.value_or(0)) * weight);
  minimum = std::min(minimum.value_or(*value), *value);
  maximum = std::max(maximum.value_or(*value), *value);
  latest = value;
  seconds = all_seconds;
}

Statistic Statistic::absent(const std::string& reason) {
  const Absent none{reason};
  return {none, none, none, none};
}

bool SiteReport::falls_short(double seconds) const {
  constexpr double tolerated_share = 0.05;
  constexpr double tolerated_seconds = 2;
  return run_seconds() - seconds > (run_seconds() * tolerated_share) + tolerated_seconds;
}

void set_host_absent(const std::string& reason, SiteReport& report) {
  for (const auto& info : metric_table) report.values[info.metric] = Absent{reason};
  report.cores = report.memory_bytes = Statistic::absent(reason);
}

SiteReport unsampled_report(LocalJob job, std::string node, double start_time) {
  SiteReport report{.job = std::move(job),
                    .node = std::move(node),
                    .start_time = start_time,
                    .end_time = start_time,
                    .totals_time = start_time};
  set_host_absent(never_sampled, report);
  if (report.job.gpu_count > 0) report.gpus.absent = never_sampled;
  return report;
}

}  // namespace jobperf
