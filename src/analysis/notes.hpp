#pragma once

#include <string_view>

#include "analysis/report.hpp"

namespace jobperf {

// Adds what a reader must know to trust one job's figures: what is missing, estimated, or easy to misread.
void add_notes(Report& report);

// Says how much of the job the CPU time and the memory peak cover, where that is not all of it.
void note_partial_totals(Report& report);
bool is_note_on_coverage(std::string_view note);

}  // namespace jobperf
