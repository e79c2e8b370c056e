#include <fmt/core.h>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {

Outcome idle_tail(const Case& job) {
  const double seconds = long_idle_seconds(job, [](const Bucket& bucket) {
    constexpr double idle_cores = 0.03;
    constexpr double idle_bytes_a_second = 100 * kib;
    return bucket.cores < idle_cores && bucket.gpu_percent.value_or(0) < 1 &&
           bucket.io_bytes < idle_bytes_a_second * (bucket.end_time - bucket.start_time);
  });
  if (seconds == 0 || job.has_found(Rule::io_bound)) return std::nullopt;
  const std::string time = format_duration(seconds);
  if (!job.report.job.has_ended())
    return Finding{Level::warning,
                   fmt::format("The job has done nothing for {}. If it is stuck or done, cancel it.", time)};
  // The scheduler's clock counts whole seconds.
  const bool has_unseen_end = seconds_after_last_sample(job.report) > 1;
  return Finding{Level::warning, fmt::format("The job did nothing for {}. Let it exit when its work is done.",
                                             has_unseen_end ? "the last " + time + " that were sampled"
                                                            : "its last " + time)};
}

}  // namespace jobperf::rules
