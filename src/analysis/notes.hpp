#pragma once

#include "analysis/report.hpp"

namespace jobperf {

// Adds what a reader must know to trust one job's figures: what is missing, estimated, or easy to misread.
void add_notes(Report& report);

}  // namespace jobperf
