#include "analysis/choice.hpp"

#include <algorithm>
#include <tuple>

#include "model/units.hpp"

namespace jobperf {
namespace {

// Processes use up to this much as they exit, after the last sample. Only accounting counts it.
constexpr double exit_cpu_seconds = 0.1;

// The best is the highest. Of two that are equally exact, the one with proof of more has looked more closely.
// The last terms only make the order of the claims count for nothing.
auto rank_of(const Total* claim) {
  const Figure& estimate = claim->estimate;
  return std::tuple(static_cast<bool>(estimate), claim->coverage, !claim->is_pieced_together,
                    -static_cast<int>(claim->measured_by), !claim->may_include_cache, claim->lower,
                    estimate.value_or(0), std::string_view(claim->origin), estimate.given_reason(),
                    std::string_view(claim->unseen), -claim->upper.value_or(1e30),
                    claim->upper.given_reason());
}

// Sources can contradict each other. A counter only ever misses something, so there the higher figure is
// right. A polled peak may count shared pages twice, so there the kernel's bound is.
void narrow_bounds(std::span<const Total*> claims, Combine kind, Total& total) {
  for (const Total* claim : claims) {
    if (!claim->upper || (total.upper && *total.upper <= *claim->upper)) continue;
    total.upper = claim->upper;
    total.upper_basis = claim->upper_basis;
  }
  for (const Total* claim : claims) {
    const bool is_refuted = kind == Combine::peaks && claim->measured_by == MeasuredBy::accounting &&
                            claim->lower > total.upper.value_or(claim->lower);
    if (claim->lower <= total.lower || is_refuted) continue;
    total.lower = claim->lower;
    total.lower_basis = claim->lower_basis;
  }
  if (!total.upper || total.lower <= *total.upper) return;
  const bool is_rounding = total.lower - *total.upper < 0.01;
  total.upper = kind == Combine::sum && !is_rounding ? Figure(Absent{"its sources disagree"}) : total.lower;
}

// Within the accuracy of either, two counts confirm each other.
bool is_clearly_above(double count, double other) {
  return count > (other * 1.05) + 0.1;
}

// Polls miss spikes, mapped files and the kernel's memory, so what a cgroup held in any part of the run
// counts.
void raise_to_measured_peak(std::span<const Total*> claims, Total& total) {
  for (const Total* claim : claims) {
    if (claim->measured_by == MeasuredBy::cgroup && claim->estimate.value_or(0) > *total.estimate)
      adopt_estimate(*claim, *claim->estimate, total);
  }
}

}  // namespace

void adopt_estimate(const Total& claim, double estimate, Total& total) {
  total.estimate = estimate;
  total.origin = claim.origin;
  total.measured_by = claim.measured_by;
  total.may_include_cache = claim.may_include_cache;
}

Total choose_total(std::span<const Total*> claims, Combine kind) {
  if (claims.empty()) return {};
  if (claims.size() > 1) std::ranges::sort(claims, std::greater(), rank_of);
  Total total = *claims.front();
  if (claims.size() > 1) narrow_bounds(claims, kind, total);
  if (!total.estimate) return total;

  // Counters and peaks can only be missed, so unless all of the run was seen exactly, the highest is the
  // best.
  const Total& highest = **std::ranges::max_element(claims, {}, [&](const Total* claim) {
    const bool is_unsure = kind == Combine::sum && claim->is_pieced_together && claim != claims.front();
    return is_unsure ? 0 : claim->estimate.value_or(0);
  });
  const bool is_exact = total.upper && *total.upper <= *total.estimate;
  if (kind == Combine::sum && !is_exact) {
    if (is_clearly_above(highest.estimate.value_or(0), *total.estimate)) {
      total.coverage = highest.coverage;
      total.unseen = highest.unseen;
      total.until_time = highest.until_time;
      adopt_estimate(highest, *highest.estimate, total);
    }
    total.estimate.raise_to(highest.estimate);
  } else if (kind == Combine::sum && highest.estimate.value_or(0) < *total.estimate + exit_cpu_seconds) {
    total.estimate.raise_to(highest.estimate);
    total.upper.raise_to(total.estimate);
  } else if (kind == Combine::peaks && total.coverage < 1 && highest.estimate.value_or(0) > *total.estimate) {
    adopt_estimate(highest, *highest.estimate, total);
  }
  if (kind == Combine::peaks && total.measured_by == MeasuredBy::accounting)
    raise_to_measured_peak(claims, total);
  if (kind == Combine::peaks ? are_far_apart(*total.estimate, total.lower)
                             : kind == Combine::sum && is_clearly_above(total.lower, *total.estimate))
    adopt_estimate(**std::ranges::find(claims, total.lower, &Total::lower), total.lower, total);
  // Polls that find more than there can have been have counted something that the job does not need.
  if (kind == Combine::peaks && total.measured_by == MeasuredBy::accounting &&
      *total.estimate > total.upper.value_or(*total.estimate))
    total.may_include_cache = true;
  total.estimate = std::max(total.lower, std::min(*total.estimate, total.upper.value_or(*total.estimate)));
  return total;
}

}  // namespace jobperf
