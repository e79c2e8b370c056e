#pragma once

#include <span>

#include "model/total.hpp"

namespace jobperf {

// One total from what several sources say of the same thing, in any order. The estimate is that of the source
// that covers most, and among equals of the most exact. Each bound is the tightest that any of them gives.
// The claims are left in another order.
Total choose_total(std::span<const Total*> claims, Combine kind);

// For a claim that has seen more than the chosen one.
void adopt_estimate(const Total& claim, double estimate, Total& total);

}  // namespace jobperf
