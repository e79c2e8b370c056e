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
  return Finding{Level::warning,
                 job.report.job.has_ended()
                     ? fmt::format("The job did nothing for its last {}. Let it exit when its work is done.",
                                   format_duration(seconds))
                     : fmt::format("The job has done nothing for {}. If it is stuck or done, cancel it.",
                                   format_duration(seconds))};
}

}  // namespace jobperf::rules
