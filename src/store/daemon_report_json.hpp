#pragma once

#include <string>
#include <string_view>

#include "model/daemon_report.hpp"

namespace jobperf::store {

// One line, with its line break.
std::string to_json(const DaemonReport& report);

// Throws Error, which says what is wrong. Keys that it does not know are ignored.
DaemonReport parse_daemon_report(std::string_view text);

}  // namespace jobperf::store
