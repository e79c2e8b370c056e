#pragma once

#include "analysis/report.hpp"

namespace jobperf {

// Adds a row for each node from the summary that the site's own monitor left with an ended job.
void add_site_summary(Report& report);

}  // namespace jobperf
