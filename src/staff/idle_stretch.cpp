#include "staff/idle_stretch.hpp"

#include <algorithm>

namespace jobperf::staff {
namespace {

bool is_idle_at(const GpuSnapshot& snapshot, const IdleRule& rule) {
  return !snapshot.is_shared && snapshot.mean_percent && snapshot.latest_percent &&
         *snapshot.latest_percent < rule.percent;
}

bool was_idle_between(const GpuSnapshot& before, const GpuSnapshot& after, const IdleRule& rule) {
  constexpr double enough_read = 0.95;
  const double seconds = after.time - before.time;
  const double read = after.read_seconds - before.read_seconds;
  if (!is_idle_at(before, rule) || seconds > rule.longest_gap_seconds || read <= 0 ||
      read < (seconds * enough_read) - (2 * rule.interval_seconds))
    return false;
  const double work =
      (*after.mean_percent * after.read_seconds) - (*before.mean_percent * before.read_seconds);
  if (rule.percent > 1) return work < rule.percent * read;
  // Drivers tell whole percents, so "under 1 %" means that every reading was zero. That leaves only the
  // rounding of the means and of the seconds, which a report gives to four decimals.
  constexpr double last_decimal = 1e-4;
  return work <= last_decimal * (after.read_seconds + *before.mean_percent + *after.mean_percent);
}

}  // namespace

std::optional<double> idle_since(const std::vector<GpuSnapshot>& snapshots, double start_time,
                                 const IdleRule& rule) {
  if (snapshots.empty() || !is_idle_at(snapshots.back(), rule)) return std::nullopt;
  size_t first = snapshots.size() - 1;
  while (first > 0 && was_idle_between(snapshots[first - 1], snapshots[first], rule)) --first;
  const GpuSnapshot start{.time = start_time, .latest_percent = 0, .mean_percent = 0};
  return first == 0 && was_idle_between(start, snapshots.front(), rule) ? start_time : snapshots[first].time;
}

}  // namespace jobperf::staff
