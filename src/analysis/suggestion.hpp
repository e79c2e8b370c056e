#pragma once

#include <string>
#include <vector>

#include "analysis/hidden_needs.hpp"
#include "analysis/report.hpp"
#include "model/thresholds.hpp"

namespace jobperf {

// From so many completed runs on, they say something of the next one.
inline constexpr long many_runs = 10;

// One request that fits all of these runs, which have their findings. Its directives are the scheduler's to
// add.
Suggestion suggest(const std::vector<const Report*>& runs, const Thresholds& limits,
                   JavaHeap heap = JavaHeap::unknown);

// Its parts. Both depend on the cores, which come first.
void size_memory(const std::vector<const Report*>& runs, const Thresholds& limits, JavaHeap heap,
                 Suggestion& suggestion);
void size_time(const std::vector<const Report*>& runs, const Thresholds& limits, Suggestion& suggestion);

// Leaves the memory as it is, and says why.
void keep_memory(const std::string& why, Suggestion& suggestion);

}  // namespace jobperf
