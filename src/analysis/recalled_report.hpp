#pragma once

#include "analysis/recalled_jobs.hpp"
#include "analysis/report.hpp"

namespace jobperf {

// Recordings stand in for the timelines that are missing from `live`.
Report build_report(const JobSet& set, Timelines live, const Recordings& recordings, double now);

// The whole job over time, in that many points. Arrays have none.
void add_overview(const Recordings& recordings, size_t points, Report& report);

}  // namespace jobperf
