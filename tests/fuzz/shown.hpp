#pragma once

#include "support/report_of.hpp"

namespace jobperf::fuzz {

// Judges the report and writes it in every form, none of which may act on a terminal.
void show(Report report);

}  // namespace jobperf::fuzz
