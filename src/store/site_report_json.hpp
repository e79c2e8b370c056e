#pragma once

#include <string>
#include <string_view>

#include "model/site_report.hpp"

namespace jobperf::store {

// One line, with its line break.
std::string to_json(const SiteReport& report);

// Throws Error, which says what is wrong. Keys that it does not know are ignored.
SiteReport parse_site_report(std::string_view text);

}  // namespace jobperf::store
