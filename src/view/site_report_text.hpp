#pragma once

#include <string>

#include "model/site_report.hpp"

namespace jobperf::view {

// For a file: no colour, and times in UTC.
std::string site_report_text(const SiteReport& report);

}  // namespace jobperf::view
