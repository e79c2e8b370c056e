#pragma once

#include "analysis/report.hpp"

namespace jobperf::fuzz {

// Judges the report and writes it in every form, none of which may act on a terminal.
void show(Report report);

}  // namespace jobperf::fuzz
