#pragma once

#include <string>

#include "model/daemon_report.hpp"

namespace jobperf::view {

// For a file: no colour, and times in UTC.
std::string daemon_report_text(const DaemonReport& report);

}  // namespace jobperf::view
