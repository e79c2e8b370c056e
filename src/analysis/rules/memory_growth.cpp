#include <fmt/core.h>

#include <span>

#include "analysis/rules/rule.hpp"

namespace jobperf::rules {
namespace {

// Bytes a second, if each quarter of the stretch grows by about as much; else 0. One jump is no growth.
double steady_growth(std::span<const Bucket> stretch) {
  constexpr size_t quarters = 4;
  const auto rate = [](const Bucket& from, const Bucket& to) {
    return (to.fullest_node_bytes - from.fullest_node_bytes) / (to.end_time - from.end_time);
  };
  const double overall = rate(stretch.front(), stretch.back());
  const auto at = [&](size_t quarter) { return stretch[quarter * (stretch.size() - 1) / quarters]; };
  for (size_t quarter = 0; quarter < quarters; ++quarter) {
    if (rate(at(quarter), at(quarter + 1)) < overall / 3) return 0;
  }
  return std::max(overall, 0.0);
}

}  // namespace

Outcome memory_growth(const Case& job) {
  constexpr size_t fewest_buckets = 16;
  constexpr double least_growth = 0.1;
  const Report& report = job.report;
  if (report.profile.size() < fewest_buckets || !job.is_measured_long_enough()) return std::nullopt;
  const auto later_half = std::span(report.profile).subspan(report.profile.size() / 2);
  const double rate = steady_growth(later_half);
  const double bytes = later_half.back().fullest_node_bytes;
  const auto peak = [](const NodeReport& node) { return node.values[Metric::memory_peak].value_or(0); };
  const NodeAllocation& node = std::ranges::max_element(report.nodes, {}, peak)->allocation;
  const double growth = bytes - later_half.front().fullest_node_bytes;
  if (rate == 0 || !node.memory_bytes || growth < std::max(bytes * least_growth, *node.memory_bytes / 50))
    return std::nullopt;

  const double seconds = std::max(0.0, *node.memory_bytes - bytes) / rate;
  const auto seen =
      fmt::format("Memory on {} has grown steadily, by {} an hour", node.name, format_bytes(rate * 3600));
  if (report.job.has_ended()) {
    return Finding{Level::note,
                   fmt::format("{}, and was {} from the limit. Look for a leak before a longer run.", seen,
                               format_duration(seconds))};
  }
  const Figure& limit = report.job.requested.walltime_seconds;
  if (limit && seconds > *limit - *report.used.walltime_seconds) return std::nullopt;
  return Finding{
      Level::warning,
      fmt::format("{}, and would reach the limit in {}. Save the work, and look for a leak or ask for more.",
                  seen, format_duration(seconds))};
}

}  // namespace jobperf::rules
